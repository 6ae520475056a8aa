"""Copying data out of the store, and back."""
