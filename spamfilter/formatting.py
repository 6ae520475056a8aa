"""Figures as people read them, on a page or in a terminal."""


def percentage(probability: float) -> str:
    """Return the probability as a percentage that never rounds to a certainty."""
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 message" or "1,200 messages"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
