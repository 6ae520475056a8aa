"""The mail-server recipes, read from the manual, so that what is printed is what is tested."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "mail-servers.md"


def recipe(words):
    """The one code block that holds these words."""
    (block,) = (b for b in re.findall(r"(?ms)^```\w*\n(.*?)^```", PAGE.read_text()) if words in b)
    return block
