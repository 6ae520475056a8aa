"""From labels to models: at once, in a retrain, and for the whole site."""
