"""Figures as people read them, on a page or in a terminal."""


def percentage(probability: float) -> str:
    """Return the probability as a percentage that never rounds to a certainty."""
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"
