"""Changing whom the owner trusts: rules, sent mail, and the servers that verify senders."""
