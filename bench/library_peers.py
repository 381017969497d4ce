"""Run one algorithm of NetworKit or SciPy on an edge list, and print its seconds and a figure to compare, as JSON.

usage: library_peers.py ALGORITHM EDGES THREADS [RESULT]
"""

import json
import sys
import time
from typing import Any

import networkit as nk
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csgraph


def numbered(frame: pl.DataFrame) -> tuple[Any, Any]:
    ends = frame.to_numpy()
    present = np.zeros(ends.max() + 1, bool)
    present[ends] = True
    return (np.cumsum(present) - 1)[ends].T.copy(), present.sum()


def match_records(edges: str, result: str) -> tuple[float, float]:
    began = time.perf_counter()
    pairs = pl.read_csv(edges, schema_overrides={"id_l": pl.Categorical, "id_r": pl.Categorical})
    ids = pl.concat([pairs["id_l"], pairs["id_r"]]).unique()
    kept = pairs.filter(pl.col("score") >= 0.5).select(pl.col("id_l", "id_r").to_physical()).to_numpy().T
    matrix = sparse.coo_array((np.ones(kept.shape[1], bool), kept), shape=(len(ids), len(ids)))
    count, labels = csgraph.connected_components(matrix, directed=False)
    pl.DataFrame({"id": ids, "component": labels[ids.to_physical().to_numpy()]}).write_csv(result)
    return time.perf_counter() - began, count


def main() -> tuple[float, float]:
    algorithm, edges, threads, *result = sys.argv[1:]
    if algorithm == "components":
        return match_records(edges, *result)
    ends, count = numbered(pl.read_csv(edges, separator=" ", has_header=False))
    if algorithm == "scc":
        matrix = sparse.csr_array((np.ones(ends.shape[1]), ends.astype(np.int32)), shape=(count, count))
        began = time.perf_counter()
        groups, _ = csgraph.connected_components(matrix, connection="strong")
        return time.perf_counter() - began, groups
    nk.setNumberOfThreads(int(threads))
    graph = nk.GraphFromCoo((ends[0], ends[1]), n=count)
    peer = nk.centrality.CoreDecomposition(graph) if algorithm == "kcore" else nk.community.PLM(graph)
    began = time.perf_counter()
    peer.run()
    seconds = time.perf_counter() - began
    if algorithm == "kcore":
        return seconds, sum(peer.scores())
    return seconds, nk.community.Modularity().getQuality(peer.getPartition(), graph)


if __name__ == "__main__":
    print(json.dumps([float(figure) for figure in main()]))
