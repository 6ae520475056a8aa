"""An HTML part's text, as its reader sees it."""
