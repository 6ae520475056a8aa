"""One blueprint for each page, and one for the JSON API."""
