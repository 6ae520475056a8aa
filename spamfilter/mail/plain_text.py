"""What mail programs do to plain text before they show it: join lines, and take files out."""

import re
from typing import NamedTuple

from spamfilter.mail.limits import MAX_PARTS

_QUOTE = r"[> \t]{0,20}+"
_END = r"[ \t\r]*+(?:\n|\Z)"
_BASE64 = r"[A-Za-z0-9+/]"
# Only encoded lines are taken, so that prose between the markers is still read.
_ARMOUR = re.compile(
    rf"""-----BEGIN\ (?P<kind>[A-Z0-9 ,/]{{1,40}})-----{_END}
    (?P<fields>(?>{_QUOTE}(?:[A-Z][A-Za-z]{{1,20}}:\ [^\n]{{0,200}})?{_END}){{0,10}}+)
    (?>{_QUOTE}{_BASE64}{{40,}}+={{0,2}}{_END})++
    (?:(?:{_QUOTE}[A-Za-z0-9+/=]{{1,80}}+{_END}){{0,2}}{_QUOTE}-----END\ [A-Z0-9 ,/]{{1,40}}-----)?
    """,
    re.VERBOSE,
)
_CLEAR_SIGNED = re.compile(rf"-----BEGIN PGP SIGNED MESSAGE-----(?:\s++{_QUOTE}Hash: [\w,-]++)?")
_MACHINE_FIELD = re.compile(rf"^{_QUOTE}(?:Version|Charset): .{{0,80}}$", re.MULTILINE)
_UUENCODED = re.compile(
    rf"""begin(?<![^\n]begin)\ [0-7]{{3,4}}\ (?P<name>[^\r\n]{{1,255}})\r?\n
    (?P<lines>(?>M[ -`]{{50,62}}\r?\n)*+(?:[ -M][ -`]{{0,62}}\r?\n)?)
    (?:[ `]?\r?\n){{0,2}}end{_END}
    | begin(?<![^\n]begin)\ [0-7]{{3,4}}\ (?P<cut_name>[^\r\n]{{1,255}})\r?\n
    (?P<cut_lines>(?>M[ -`]{{60}}\r?\n){{2,}}+)
    """,
    re.VERBOSE,
)


class InlineFile(NamedTuple):
    """A file that was written into the text."""

    name: str
    content_type: str
    encoding: str
    data: bytes


def unflowed(text: str) -> str:
    """Join the lines of format=flowed text with delsp=yes, also inside quotes (RFC 3676)."""
    pieces: list[str] = []
    flowing_depth = None
    for line in text.replace("\r\n", "\n").split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")
        if depth == flowing_depth:
            pieces[-1] = pieces[-1].removesuffix(" ")
            pieces.append(content)
        else:
            pieces += "\n", line
        flowing_depth = depth if content.endswith(" ") and content != "-- " else None
    return "".join(pieces[1:])


def without_inline_files(text: str) -> tuple[str, list[InlineFile]]:
    """Return the text without its PGP armour and uuencoded files, and those files."""
    files: list[InlineFile] = []
    # The markers are cut short because a search is quickest for text that ends in a rare letter.
    has_armour, has_uuencoded = "-----B" in text, "\nbeg" in text or text.startswith("begin ")
    if not (has_armour or has_uuencoded):
        return text, files

    def take_armour(block: re.Match[str]) -> str:
        kind = "signature" if "SIGNATURE" in block["kind"] else "keys"
        kind = "encrypted" if "MESSAGE" in block["kind"] else kind
        files.append(InlineFile(f"{kind}.asc", f"application/pgp-{kind}", "", block[0].encode()))
        return _MACHINE_FIELD.sub("", block["fields"])

    def take_uuencoded(block: re.Match[str]) -> str:
        name, lines = block["name"] or block["cut_name"], block["lines"] or block["cut_lines"] or ""
        files.append(InlineFile(name, "application/octet-stream", "uuencode", lines.encode()))
        return ""

    if has_armour:
        text = _ARMOUR.sub(take_armour, _CLEAR_SIGNED.sub("", text), MAX_PARTS)
    if has_uuencoded:
        text = _UUENCODED.sub(take_uuencoded, text, MAX_PARTS)
    return text, files
