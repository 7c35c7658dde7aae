"""Dates, numbers and locales, formatted as JavaScript does."""
