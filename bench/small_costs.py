"""Time a call from Python on a tiny graph, PageRank in NumPy, and the statistics of a million supersteps."""

import argparse
import logging
import time
import timeit
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import polars as pl
import pregolya
from compare import add_common_arguments, graph_files


class PageRank(pregolya.BatchProgram):
    columns = {"rank": float}
    combiner = pregolya.Sum(bound=1)
    aggregators = {"stranded": pregolya.Sum()}
    most_send = True

    def compute(self, v: pregolya.Batch) -> None:
        jump = (0.15 + 0.85 * v.aggregated["stranded"] if v.superstep else 1) / v.vertex_count
        v["rank"] = 0.85 * v.message + jump
        v.aggregate("stranded", v["rank"], where=v.out_degree == 0)
        if v.superstep < 10:
            v.broadcast(v["rank"] / np.maximum(v.out_degree, 1))
        else:
            v.vote_to_halt()


def compare(title: str, runs: list[Callable[[], pregolya.Result]], repeats: int) -> None:
    def seconds(run: Callable[[], pregolya.Result]) -> tuple[float, float]:
        began = time.perf_counter()
        return run().stats["seconds"]["compute"], time.perf_counter() - began

    turns = [[seconds(run) for run in runs] for _ in range(repeats)]
    for which, name in enumerate(["computing", "the whole call"]):
        plain, ratio = median(a[which] for a, _ in turns), median(b[which] / a[which] for a, b in turns)
        print(f"{title}, {name}: {ratio:.3f} times {plain:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    args = parser.parse_args()
    frame = pl.DataFrame(np.random.default_rng(1).integers(0, 40, (100, 2)), ["src", "dst"])
    tiny = pregolya.Graph(frame)
    calls: dict[str, Callable[[], object]] = {
        "components": tiny.components,
        "leiden": tiny.leiden,
        "load": partial(pregolya.Graph, frame),
        "pagerank": tiny.pagerank,
        "bfs": partial(tiny.bfs, frame[0, 0]),
    }
    for name, call in calls.items():
        print(f"{name} on 100 edges: {median(timeit.repeat(call, number=1, repeat=300)) * 1e3:.2f} ms")

    graph = pregolya.Graph(
        graph_files("kron-22", args.seed, args.data).with_suffix(".el"), directed=False, threads=args.threads
    )
    compare("PageRank in NumPy", [partial(graph.pagerank, iterations=10), partial(graph.run, PageRank())], args.repeats)

    path = pregolya.Graph((np.arange(10**6), np.arange(10**6) + 1), threads=args.threads)
    logging.disable()
    compare(
        "A million supersteps with a page", [partial(path.bfs, 0), partial(path.bfs, 0, status=True)], 20 * args.repeats
    )
    compare("PageRank with a page", [graph.pagerank, partial(graph.pagerank, status=True)], args.repeats)


if __name__ == "__main__":
    main()
