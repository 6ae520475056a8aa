"""Classifying live mail for a mail server."""
