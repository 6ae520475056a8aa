"""The Naive Bayes engines, which work on arrays and know nothing of mail, SQL or Flask."""
