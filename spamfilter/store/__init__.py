"""The schema and every query. A `Transaction` confines each query to one account."""
