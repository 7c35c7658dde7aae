"""What a catalog offers: its components, what each property is, and its functions."""
