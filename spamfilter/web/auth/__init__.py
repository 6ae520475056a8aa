"""Who is asking: passwords, sessions and bearer tokens."""
