"""Which table rows must keep their columns on a phone. Mail also uses tables for mere layout."""

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_FIGURE_LENGTH = 25
MAX_NODES = 100  # that are read of each cell, as cells may nest hundreds deep


class _Cell(NamedTuple):
    node: "LexborNode"
    has_text: bool
    is_figure: bool  # Its text is short and is no link, as a figure or a heading is.


def mark_grids(body: "LexborNode") -> None:
    """Give the class "grid" to rows whose cells must stay under the cells above them.

    Those are all the rows of a table in which some row has a figure beside another text.
    """
    for table in body.css("table"):
        rows = [row for group in table.iter() for row in group.iter() if row.tag == "tr"]
        cells_by_row = [list(map(_cell, row.iter())) for row in rows]
        if not any(map(_has_figure_beside_text, cells_by_row)):
            continue
        for row, cells in zip(rows, cells_by_row, strict=True):
            row.attrs["class"] = "grid"
            for cell in cells:
                if cell.is_figure:
                    cell.node.attrs["class"] = "figure"


def _has_figure_beside_text(cells: list[_Cell]) -> bool:
    return any(cell.is_figure for cell in cells) and sum(cell.has_text for cell in cells) > 1


def _cell(node: "LexborNode") -> _Cell:
    inside = list(islice(node.traverse(include_text=True), MAX_NODES))
    text = "".join((each.text_content or "").strip()[:200] for each in inside)
    has_text, has_link = any(map(str.isalnum, text)), any(each.tag == "a" for each in inside)
    return _Cell(node, has_text, has_text and len(text) <= MAX_FIGURE_LENGTH and not has_link)
