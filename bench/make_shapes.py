"""Tables of edges in shapes other than those of make_graph.py, with weights from 1 to 255."""

from typing import Any

import numpy as np
import polars as pl

SHAPES = ("directed", "sorted", "text", "bipartite", "tree", "specks")


def make(shape: str, edges: int, seed: int) -> tuple[pl.DataFrame, bool]:
    """The edges, and whether they are directed. `specks` is many tiny components."""
    rng = np.random.default_rng(seed)

    def skewed(vertices: int, power: int) -> Any:
        return rng.permutation(vertices)[(rng.random(edges) ** power * vertices).astype(np.int64)]

    if shape == "tree":
        names, children = rng.permutation(edges + 1), np.arange(1, edges + 1)
        src, dst = names[(rng.random(edges) * children).astype(np.int64)], names[children]
    elif shape == "specks":
        names, group = rng.permutation(edges // 4 * 5), 5 * rng.integers(0, edges // 4, edges)
        src, dst = (names[group + rng.integers(0, 5, edges)] for _ in range(2))
    else:
        src, dst = skewed(edges // 10, 2), skewed(edges // (100 if shape == "bipartite" else 10), 3)
    frame = pl.DataFrame({"src": src, "dst": dst, "weight": rng.integers(1, 256, edges)})
    if shape == "text":
        frame = frame.with_columns(
            pl.format("https://example.org/{}", pl.col(end)).alias(end) for end in ("src", "dst")
        )
    return frame.sort("src") if shape == "sorted" else frame, shape in ("directed", "sorted", "text")
