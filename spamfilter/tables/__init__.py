"""CSV, JSON Lines and workbooks, as people save them."""
