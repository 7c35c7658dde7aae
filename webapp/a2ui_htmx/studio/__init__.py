"""Pages for those who build agents: compose, gallery, replay and inspect."""
