"""What a run gives."""

import html
import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pregolya import _native
from pregolya.errors import Error

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

SHOWN_ROWS = 10


class Result:
    """A table with a row for each vertex, in id order. It is an Arrow stream, so DuckDB and others read it as it is."""

    def __init__(self, rows: _native.Rows | None, stats: str) -> None:
        self._kept, self._stats = rows, stats

    @property
    def _rows(self) -> _native.Rows:
        if self._kept is None:
            raise Error("the rows of this result have gone to the file that `output` names")
        return self._kept

    @cached_property
    def stats(self) -> dict[str, Any]:
        """The statistics of the run, as `--stats` writes them."""
        return dict(json.loads(self._stats))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream()

    def to_arrow(self) -> "pyarrow.Table":
        """The rows as a table of PyArrow, without a copy."""
        import pyarrow

        return pyarrow.table(self)

    def to_polars(self) -> "polars.DataFrame":
        """The rows as a frame of Polars."""
        import polars

        return polars.DataFrame(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a frame of pandas. A column of integers with gaps stays one of integers."""
        import pandas
        import pyarrow

        table = self.to_arrow()
        frame: pandas.DataFrame = table.to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count and pyarrow.types.is_integer(column.type):
                frame[name] = column.to_pandas(types_mapper=pandas.ArrowDtype)
        return frame

    def to_dict(self) -> dict[Any, Any]:
        """The value of each id; or, if there are several columns, a dictionary of those."""
        table = self.to_arrow()
        rest = table.remove_column(0)
        values = rest[0].to_pylist() if rest.num_columns == 1 else rest.to_pylist()
        return dict(zip(table[0].to_pylist(), values, strict=True))

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file or URL, in `format` or that of its extension. It appears whole or not at all."""
        self._rows.write(os.fsdecode(path), format)

    def __len__(self) -> int:
        return int(self.to_arrow().num_rows)

    def _shown(self) -> tuple[str, list[list[str]]]:
        if self._kept is None:
            return "written to a file", []
        table = self.to_arrow()
        rows = zip(*(column.to_pylist() for column in table.slice(0, SHOWN_ROWS).columns), strict=True)
        cells = [
            ["" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in rows
        ]
        more = [["…"] * table.num_columns] if table.num_rows > SHOWN_ROWS else []
        caption = f"{table.num_rows:,} rows, computed in {self.stats['seconds']['compute']:.3g} s"
        return caption, [table.column_names, *cells, *more]

    def __repr__(self) -> str:
        caption, rows = self._shown()
        rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([f"Result: {caption}", *lines])

    def _repr_html_(self) -> str:
        caption, rows = self._shown()

        def line(number: int, row: list[str]) -> str:
            tag = "td" if number else "th"
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

        # The classes keep a notebook from reading dollar signs in ids as mathematics.
        lines = "".join(line(number, row) for number, row in enumerate(rows))
        return f'<table class="tex2jax_ignore mathjax_ignore">{lines}</table><small>{caption}</small>'
