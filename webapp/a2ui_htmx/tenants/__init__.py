"""Tenants: their settings, API keys and catalogs."""
