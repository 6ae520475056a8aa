"""Figures and text as people read them, on a page, in a terminal or in a spreadsheet."""

import re

# Marks, embeddings, overrides and isolates of direction, and controls other than white space.
_STEERING = re.compile(
    r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
)


def percentage(probability: float) -> str:
    """Return the probability as a percentage that never rounds to a certainty."""
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 message" or "1,200 messages"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def strip_bidi(text: str) -> str:
    """Remove the characters that make "fdp.exe" read as "exe.pdf"."""
    return _STEERING.sub("", text)
