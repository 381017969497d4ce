"""Turns what a caller has into a path, or into a table that speaks Arrow."""

import json
import os
import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any

EDGE_COLUMNS = ("src", "dst", "weight")


def _is_a(value: object, module: str, name: str) -> bool:
    """Check a type without importing a package that the caller has not."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_sparse(edges: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(edges))


def _table(columns: Mapping[Any, Any]) -> Any:
    import pyarrow as pa

    return pa.table({str(name): _array(column) for name, column in columns.items()})


def _array(column: Any) -> Any:
    import pyarrow as pa

    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if _is_a(column, "polars", "Series"):
        return pa.chunked_array(column)
    try:
        array = pa.array(column, from_pandas=True)
    except OverflowError:
        return pa.array(column, pa.uint64(), from_pandas=True)
    # Numbers may still be where the caller can change them, and a graph may have to be loaded again.
    return pa.concat_arrays([array]) if isinstance(array, pa.Array) and pa.types.is_primitive(array.type) else array


def _of_pandas(frame: Any, wanted: list[str]) -> Any:
    """A column that Arrow cannot hold is no obstacle unless it is used. An index with a name is a column too."""
    import pyarrow as pa

    columns = [(name, frame.iloc[:, at]) for at, name in enumerate(frame.columns)]
    columns += [(name, frame.index.get_level_values(name)) for name in frame.index.names if name and name not in frame]
    arrays = []
    for _, column in columns:
        try:
            arrays.append(_array(column))
        except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError):
            arrays.append(pa.array(column.astype(str).mask(column.isna()), pa.string(), from_pandas=True))
    # Labels that are 0, 1, 2 would be taken for positions from 1.
    labels = [
        f"column {name}" if isinstance(name, int) and str(name) not in wanted else str(name) for name, _ in columns
    ]
    note = {"index_columns": labels[len(frame.columns) :]}
    return pa.table(arrays, names=labels, metadata={"pandas": json.dumps(note)})


def _of_matrix(array: Any) -> dict[str, Any]:
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise ValueError(f"an array of edges has 2 or 3 columns, not the shape {array.shape}; or pass (src, dst)")
    columns = dict(zip(EDGE_COLUMNS, array.T, strict=False))
    if array.dtype.kind == "f":
        ends = array[:, :2]
        if not ((ends == ends.round()) & (abs(ends) < 2 ** (sys.modules["numpy"].finfo(array.dtype).nmant + 1))).all():
            raise ValueError("the ids in an array of floats must be small whole numbers; pass (src, dst, weight)")
        columns |= dict(zip(EDGE_COLUMNS, ends.astype("int64").T, strict=False))
    return columns


def source(value: Any, wanted: list[str]) -> Any:
    """The path, or the table, that an argument stands for in either role; or nothing."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if _is_a(value, "pandas", "DataFrame"):
        return _of_pandas(value, wanted)
    if _is_a(value, "polars", "LazyFrame"):
        return value.collect()
    if _is_a(value, "polars", "DataFrame"):
        return value.clone()
    if _is_a(value, "pyarrow", "Table"):
        return value
    if isinstance(value, Mapping) and not isinstance(value, Set) and all(isinstance(name, str) for name in value):
        return _table(value)
    is_column = (
        _is_a(value, "polars", "Series") or _is_a(value, "pandas", "Series") or _is_a(value, "pyarrow", "ChunkedArray")
    )
    if hasattr(value, "__arrow_c_stream__") and not is_column:
        import pyarrow as pa

        # A stream can be read only once, and a graph may have to be loaded again.
        return pa.RecordBatchReader.from_stream(value).read_all()
    return None


def _is_row(edge: object) -> bool:
    return isinstance(edge, tuple | list) and len(edge) in (2, 3)


def edges_of(edges: Any, wanted: list[str]) -> Any:
    if (known := source(edges, wanted)) is not None:
        return known
    if _is_a(edges, "numpy", "ndarray"):
        return _table({name: edges[name] for name in edges.dtype.names} if edges.dtype.names else _of_matrix(edges))
    has_rows = isinstance(edges, Sequence | Set) and all(_is_row(edge) for edge in edges)
    may_be_columns = isinstance(edges, tuple | list) and len(edges) in (2, 3)
    if may_be_columns and has_rows and type(edges[0]) is type(edges):
        raise ValueError("these could be edges or columns; pass a list of tuples for edges, or a tuple of lists")
    if may_be_columns and isinstance(edges, tuple):
        return _table(dict(zip(EDGE_COLUMNS, edges, strict=False)))
    if has_rows:
        if len({len(edge) for edge in edges}) > 1:
            raise ValueError("some of these edges have a weight, and some have none")
        return _table(dict(zip(EDGE_COLUMNS, list(zip(*edges, strict=True)) or [(), ()], strict=False)))
    raise TypeError(
        "edges are a path, a data frame, an Arrow stream, an array with a row for each edge, a tuple of arrays "
        f"(src, dst), a list of tuples, or a sparse matrix; not this {type(edges).__name__}"
    )


def vertices_of(vertices: Any, wanted: list[str]) -> Any:
    known = source(vertices, wanted)
    return _table({"id": vertices}) if known is None else known


def of_sparse(matrix: Any, directed: bool, bipartite: bool) -> tuple[Any, Any]:
    """The edges and the vertices. Entry (i, j) is an edge from i to j, unless it is 0."""
    import numpy as np

    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    rows, columns = entries.shape
    if bipartite:
        vertices: Any = [f"left:{row}" for row in range(rows)] + [f"right:{column}" for column in range(columns)]
    elif rows != columns:
        raise ValueError(f"this matrix is {rows} by {columns}, so it has two sides; pass bipartite=True")
    else:
        vertices = np.arange(rows)
    if not directed and not bipartite:
        # An undirected edge may be there as (i, j), as (j, i), or as both with one weight.
        sparse = sys.modules["scipy.sparse"]
        upper, lower = sparse.triu(entries, format="csr"), sparse.tril(entries, -1).T.tocsr()
        lower_too, upper_too = lower.multiply(upper.astype(bool)), upper.multiply(lower.astype(bool))
        if (lower_too != upper_too).nnz:
            raise ValueError("entries (i, j) and (j, i) differ, so this matrix is not undirected")
        entries = upper + (lower != lower_too).multiply(lower)
    entries = entries.tocoo()
    edges = {"src": entries.row.astype("int64"), "dst": entries.col.astype("int64"), "weight": entries.data}
    return _table(edges), _table({"id": vertices})
