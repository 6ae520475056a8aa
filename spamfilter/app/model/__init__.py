"""An account's model: classifying with it, updating it and rebuilding it."""
