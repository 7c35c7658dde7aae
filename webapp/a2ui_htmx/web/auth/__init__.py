"""Who is calling: API keys, signed tokens, logins and origins."""
