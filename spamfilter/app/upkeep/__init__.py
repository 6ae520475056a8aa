"""The work that changes leave to do: retraining, reclassifying and clearing away."""
