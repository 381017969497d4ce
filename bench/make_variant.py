"""Write a graph for costs.py, in the forms of make_graph.py: `path PREFIX`, `star PREFIX`, or, with the edges of
another graph and new ids, `sparse PREFIX OTHER` (random 64-bit numbers) or `text PREFIX OTHER` (20 random letters)."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

EDGES = 1_000_000


def main(kind: str, prefix: str, other: str = "") -> None:
    rng = np.random.default_rng(1)
    if other:
        table = pl.read_csv(f"{other}.el", separator=" ", has_header=False)
        vertices = json.loads(Path(f"{other}.json").read_text())["vertices"]
        letters = rng.integers(ord("a"), ord("z") + 1, (vertices, 20), dtype=np.uint8).view("S20").ravel()
        ids = pl.Series(letters.astype(str) if kind == "text" else rng.integers(0, 2**64, vertices, dtype=np.uint64))
        table = pl.DataFrame({column.name: ids.gather(column) for column in table})
    else:
        targets = np.arange(1, EDGES + 1)
        table = pl.DataFrame({"src": targets - 1 if kind == "path" else 0 * targets, "dst": targets})
        weighted = table.with_columns(weight=rng.integers(1, 256, EDGES))
        weighted.write_csv(f"{prefix}.wel", separator=" ", include_header=False)
    table.write_csv(f"{prefix}.el", separator=" ", include_header=False)
    Path(f"{prefix}.json").write_text(json.dumps({"hub": 0}))


if __name__ == "__main__":
    main(*sys.argv[1:])
