"""Storing, finding and deleting mail."""
