"""Signing in to a server, and the commands that are sent to it."""
