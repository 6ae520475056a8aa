"""The tables and queries of the model: generations, tokens and vectors."""
