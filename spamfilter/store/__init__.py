"""The schema and every query. A query keeps to one account by asking for `tx.owns` or ACCOUNT."""
