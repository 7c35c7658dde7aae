"""HTTP: routes, authentication, middleware and responses."""
