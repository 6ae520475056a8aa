"""Accounts: opening them, and their settings, addresses and credentials."""
