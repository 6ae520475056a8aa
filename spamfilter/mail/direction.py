"""Text that is stored backwards, and turned round for its reader by a direction override."""

import re

RIGHT_TO_LEFT, LEFT_TO_RIGHT, END_OVERRIDE = "\u202e", "\u202d", "\u202c"

_CONTROL = re.compile("([\u202a-\u202e])")
_RIGHT_TO_LEFT_SCRIPT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER_WITH_MARKS = re.compile(".[\u0300-\u036f]*")
_MAX_DEPTH = 60  # Unicode allows about this much nesting.


def in_reading_order(text: str) -> str:
    """Return the text as it is read. An empty override stays where one was, as evidence."""
    if RIGHT_TO_LEFT not in text:
        return text
    return "\n".join(_line(line) if RIGHT_TO_LEFT in line else line for line in text.split("\n"))


def _line(line: str) -> str:
    # Each open override or embedding, with the runs inside it in stored order.
    levels: list[tuple[str, list[str]]] = [(LEFT_TO_RIGHT, [])]

    def close() -> None:
        control, runs = levels.pop()
        if control == RIGHT_TO_LEFT:
            runs = [RIGHT_TO_LEFT + END_OVERRIDE, *reversed(runs)]
        levels[-1][1].append("".join(runs))

    for piece in _CONTROL.split(line):
        control, runs = levels[-1]
        if piece == END_OVERRIDE:
            if len(levels) > 1:
                close()
        elif _CONTROL.match(piece):
            if len(levels) < _MAX_DEPTH:
                levels.append((piece, []))
        elif control == RIGHT_TO_LEFT:
            runs.append(_turned_round(piece))
        else:
            runs.append(piece)
    while len(levels) > 1:
        close()
    return "".join(levels[0][1])


def _turned_round(run: str) -> str:
    """Return the run backwards, unless it is mostly in a script that is read from the right."""
    if 2 * len(_RIGHT_TO_LEFT_SCRIPT.findall(run)) > len(run):
        return run
    return "".join(reversed(_LETTER_WITH_MARKS.findall(run)))
