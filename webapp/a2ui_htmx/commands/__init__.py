"""The subcommands of `a2ui-htmx`."""
