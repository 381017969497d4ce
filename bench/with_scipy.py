"""The benchmark's job with Polars and SciPy: ALGORITHM EDGES SOURCE RESULT. Prints the seconds spent computing."""

import sys
import time

import numpy as np
import polars as pl
from measure import ROUNDS
from scipy import sparse
from scipy.sparse import csgraph

DAMPING = 0.85


def compute(algorithm: str, matrix: sparse.csr_array, source: int) -> np.ndarray:
    vertices = matrix.shape[0]
    if algorithm == "pagerank":
        degrees, ranks = matrix.sum(axis=1), np.full(vertices, 1 / vertices)
        for _ in range(ROUNDS):
            ranks = (1 - DAMPING) / vertices + DAMPING * (matrix @ (ranks / degrees))
        return ranks
    if algorithm == "components":
        _, labels = csgraph.connected_components(matrix, connection="strong")
        return np.asarray(np.unique(labels, return_index=True)[1][labels])
    distances = csgraph.dijkstra(matrix, indices=source, unweighted=algorithm == "bfs")
    return np.where(np.isinf(distances), np.nan, distances)


def main() -> None:
    algorithm, edges, source, result = sys.argv[1:]
    src, dst, *weight = (column.to_numpy() for column in pl.read_csv(edges, separator=" ", has_header=False))
    vertices = int(max(src.max(), dst.max())) + 1
    weights = weight[0].astype(float) if weight else np.ones(len(src))
    matrix = sparse.csr_array((weights, (src, dst)), shape=(vertices, vertices))
    matrix += matrix.T
    start = time.perf_counter()
    values = compute(algorithm, matrix, int(source))
    print(time.perf_counter() - start)
    pl.DataFrame({"id": np.arange(vertices), "value": values}, nan_to_null=True).write_csv(result)


if __name__ == "__main__":
    main()
