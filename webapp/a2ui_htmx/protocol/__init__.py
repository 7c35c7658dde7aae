"""A2UI as it travels: message forms, errors and paths. No I/O."""
