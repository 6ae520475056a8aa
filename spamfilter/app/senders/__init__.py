"""Whom the owner trusts: who really sent a message, correspondents, and rules."""
