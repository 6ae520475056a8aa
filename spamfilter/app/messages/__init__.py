"""An account's stored mail: adding, labelling, listing and deleting it."""
