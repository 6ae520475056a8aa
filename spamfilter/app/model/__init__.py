"""A model and its vectors, between the store and memory."""
