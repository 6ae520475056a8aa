"""The mail-server recipes, read from the manual, so that what is printed is what is tested."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def recipe(words, page="mail-servers.md"):
    """The one code block that holds these words."""
    text = (ROOT / "docs" / page).read_text()
    (block,) = (b for b in re.findall(r"(?ms)^```\w*\n(.*?)^```", text) if words in b)
    return block
