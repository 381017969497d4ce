"""Time a call from Python on a tiny graph, PageRank in NumPy, and the statistics of a million supersteps."""

import argparse
import tempfile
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
    turns = [[run().stats["seconds"]["compute"] for run in runs] for _ in range(repeats)]
    (plain, other), ratio = map(median, zip(*turns, strict=True)), median(b / a for a, b in turns)
    print(f"{title}: {other:.3f} s against {plain:.3f} s, {ratio:.3f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    args = parser.parse_args()
    frame = pl.DataFrame(np.random.default_rng(1).integers(0, 40, (100, 2)), ["src", "dst"])
    tiny = pregolya.Graph(frame)
    calls: dict[str, Callable[[], object]] = {
        "load": partial(pregolya.Graph, frame),
        "pagerank": tiny.pagerank,
        "bfs": partial(tiny.bfs, frame[0, 0]),
    }
    for name, call in (calls | {"components": tiny.components, "leiden": tiny.leiden}).items():
        print(f"{name} on 100 edges: {median(timeit.repeat(call, number=1, repeat=300)) * 1e3:.2f} ms")

    graph = pregolya.Graph(
        graph_files("kron-22", args.seed, args.data).with_suffix(".el"), directed=False, threads=args.threads
    )
    compare("PageRank in NumPy", [partial(graph.pagerank, iterations=10), partial(graph.run, PageRank())], args.repeats)

    path = pregolya.Graph((np.arange(10**6), np.arange(10**6) + 1), threads=args.threads)
    with tempfile.NamedTemporaryFile(suffix=".html") as report:
        runs = [partial(path.bfs, 0), partial(path.bfs, 0, report=report.name, status=True)]
        compare("A million supersteps with a page", list(runs), 8 * args.repeats)


if __name__ == "__main__":
    main()
