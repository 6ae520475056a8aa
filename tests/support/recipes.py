"""The recipes, read from the manual and from deploy/, so that what users get is what is tested."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def blocks(page, language=r"\w*"):
    """The code blocks of a page in docs/."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text())
    return [block for name, block in found if re.fullmatch(language, name)]


def recipe(words, page="filtering-a-mail-server.md"):
    """The one code block that holds these words."""
    (block,) = (block for block in blocks(page) if words in block)
    return block


def deployed(name):
    """The text of a file in deploy/."""
    return (DEPLOY / name).read_text()
