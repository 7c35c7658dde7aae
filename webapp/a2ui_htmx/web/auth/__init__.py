"""Who is calling: API keys, logins, invitations and origins."""
