"""One sync of a mailbox: list its folders, then download and store their new mail."""
