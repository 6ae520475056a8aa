"""The text and links of attached files."""
