"""Run statements that were built once straight on SQLite's driver.

SQLite answers most of them in a tenth of the time that SQLAlchemy takes to hand them over.
Without this, classifying or labelling one message takes 12% to 21% longer.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

Converter = Callable[[Any], Any]


class CompiledStatement:
    """A statement as SQL text, with the conversions of its parameters and of its columns."""

    def __init__(self, statement: Any, names: Sequence[str]) -> None:
        dialect = sqlite.dialect()
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        self._sql: str = compiled.string
        self._names: list[str] = compiled.positiontup
        self._fixed = {name: value for name, value in compiled.params.items() if name not in names}
        types = [compiled.binds[name].type.dialect_impl(dialect) for name in self._names]
        self._to_store = _by_place([kind.bind_processor(dialect) for kind in types])
        columns = getattr(statement, "exported_columns", {})  # SQL text names none
        types = [column.type.dialect_impl(dialect) for column in columns.values()]
        self._from_store = _by_place([kind.result_processor(dialect, None) for kind in types])
        row = namedtuple("row", map(str, columns.keys()), rename=True)  # type: ignore[misc]
        # This is `row._make` without its check of the length, in a third of the time.
        self._named = partial(tuple.__new__, row) if types else None

    def run(self, connection: sa.Connection, parameters: Mapping[str, Any]) -> Sequence[Any]:
        """Run it, and return its rows."""
        given = self._fixed | dict(parameters)
        values = _converted([given[name] for name in self._names], self._to_store)
        driver: Any = connection.connection.driver_connection
        rows: list[Any] = driver.execute(self._sql, values).fetchall()
        if self._from_store and rows:
            columns: list[Iterable[Any]] = list(zip(*rows, strict=True))
            for place, convert in self._from_store.items():
                columns[place] = map(convert, columns[place])
            rows = list(zip(*columns, strict=True))
        return list(map(self._named, rows)) if self._named else rows


compiled_statement = lru_cache(maxsize=500)(CompiledStatement)


def _by_place(converters: list[Converter | None]) -> dict[int, Converter]:
    return {place: convert for place, convert in enumerate(converters) if convert}


def _converted(values: list[Any], converters: dict[int, Converter]) -> list[Any]:
    for place, convert in converters.items():
        values[place] = convert(values[place])
    return values
