"""Time every algorithm through the command, Rust and Python, on graphs of many shapes, beside its fastest Python peer.

A job goes from a table of edges to a column of values: from Parquet for the command and Rust, and from a frame of
Polars for Python and the peers. Computing is a second call on the loaded graph, with its result. A ratio above 1 means
that we are ahead. The peers' nearest algorithms stand in: lcc for triangles, PLP for cdlp, PLM for leiden.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import polars as pl
import pregolya
from compare import add_common_arguments, graph_files
from contenders import HERE
from make_shapes import SHAPES, make
from pregolya.options import words
from python_peers import PEERS, ROUNDS, SAMPLES

T = TypeVar("T")
ALGORITHMS = ["pagerank", "bfs", "sssp", "components", "scc", "triangles", "lcc", "kcore"]
ALGORITHMS += ["cdlp", "leiden", "betweenness"]
# One number of each answer that is exact.
DIGESTS: dict[str, Callable[[pl.Series], Any]] = {
    **dict.fromkeys(["bfs", "sssp", "kcore"], lambda values: values.filter(values < 1e300).sum()),
    **dict.fromkeys(["components", "scc"], pl.Series.n_unique),
}
UNCOMPARED = {("scipy", "bfs")}
# igraph remembers that a graph is connected or a forest, and a second call does no work.
REMEMBERED = {("igraph", "components"), ("igraph", "scc")}
RELEASE = HERE.parent / "target/release"


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    outcome = work()
    return time.perf_counter() - began, outcome


class Shape:
    def __init__(self, frame: pl.DataFrame, directed: bool, bipartite: bool, scratch: Path, threads: int) -> None:
        self.frame, self.directed, self.bipartite, self.threads = frame, directed, bipartite, threads
        self.file, self.scratch = scratch / "edges.parquet", scratch
        frame.write_parquet(self.file, compression="snappy")
        self.hub = frame["src"].head(100_000).mode().min()

    def edges(self, algorithm: str) -> pl.DataFrame:
        return self.frame if algorithm == "sssp" else self.frame.select("src", "dst")

    def settings(self, algorithm: str) -> dict[str, Any]:
        source = {"source": f"left:{self.hub!s}" if self.bipartite else self.hub}
        rounds = {"iterations": ROUNDS}
        named: dict[str, dict[str, Any]] = {
            "pagerank": rounds,
            "cdlp": rounds,
            "bfs": source,
            "sssp": source,
            "betweenness": {"samples": SAMPLES},
        }
        return named.get(algorithm, {})

    def from_python(self, algorithm: str) -> tuple[float, float]:
        def job() -> Any:
            graph = pregolya.Graph(
                self.edges(algorithm),
                directed=self.directed,
                bipartite=self.bipartite,
                threads=self.threads,
                progress=False,
            )
            run = partial(getattr(graph, algorithm), **self.settings(algorithm))
            return run().to_polars(), run

        whole, (self.answer, run) = timed(job)
        return whole, timed(run)[0]

    def from_programs(self, algorithm: str) -> tuple[float, float, float]:
        """The command's whole process, and the job and computing of a Rust program."""
        reading = {"undirected": not self.directed, "bipartite": self.bipartite}
        line = [algorithm, str(self.file), *words(reading | self.settings(algorithm))]
        command = [str(RELEASE / "pregolya"), *line, f"--threads={self.threads}", "-o", str(self.scratch / "out.arrow")]
        whole, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        environment = {"RAYON_NUM_THREADS": str(self.threads)}
        told = subprocess.run([RELEASE / "examples/timed", *line], check=True, capture_output=True, env=environment)
        job, compute = json.loads(told.stdout)
        return whole, job, compute

    def of_peer(self, name: str, algorithm: str) -> tuple[float, float]:
        building, peer = timed(lambda: PEERS[name](self.edges(algorithm), self, algorithm))
        running, answer = timed(lambda: peer.labelled(getattr(peer, algorithm)()))
        if not self.bipartite and algorithm in DIGESTS and (name, algorithm) not in UNCOMPARED:
            ours, theirs = (DIGESTS[algorithm](frame.to_series(1)) for frame in (self.answer, answer))
            if not math.isclose(ours, theirs, rel_tol=1e-9):
                sys.exit(f"{algorithm}: our answer comes to {ours}, and that of {name} to {theirs}")
        # A slow run is not repeated, since all but nothing of it is for being the first.
        is_repeated = running < 2 and (name, algorithm) not in REMEMBERED
        return building + running, timed(getattr(peer, algorithm))[0] if is_repeated else running


def row(shape: Shape, algorithm: str, args: argparse.Namespace) -> str:
    names = [name for name in args.peers if hasattr(PEERS[name], algorithm)]
    turns = [
        [
            shape.from_programs(algorithm),
            shape.from_python(algorithm),
            *(shape.of_peer(name, algorithm) for name in names),
        ]
        for _ in range(args.repeats)
    ]
    (command, rust, in_rust), (python, compute), *peers = (
        list(map(median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)
    )
    cells = [f"{seconds:.3g}" for seconds in (command, rust, python, in_rust, compute)]
    for which, ours in enumerate((python, compute)):
        times = sorted((peer[which], name) for peer, name in zip(peers, names, strict=True))
        cells.append(
            ", ".join(f"{seconds / ours:.2f} {name}" for seconds, name in times[: None if args.all_peers else 1])
        )
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), help=f"of {', '.join(SHAPES)}; or such as kron-22")
    parser.add_argument("--edges", nargs="+", type=int, default=[1000, 1_000_000, 64_000_000])
    parser.add_argument("--algorithms", nargs="+", default=ALGORITHMS, choices=ALGORITHMS)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    parser.add_argument("--all-peers", action="store_true", help="show the ratio to each, not only to the fastest")
    add_common_arguments(parser)
    args = parser.parse_args()
    print(
        "| Shape | Edges | Algorithm | Command, s | Rust | Python | Computing: Rust | Python | Job ratio | Computing |"
    )
    for name in args.shapes:
        for count in args.edges if name in SHAPES else [0]:
            if name in SHAPES:
                frame, directed = make(name, count, args.seed)
            else:
                path, directed = graph_files(name, args.seed, args.data).with_suffix(".wel"), False
                frame = pl.read_csv(path, separator=" ", has_header=False, new_columns=["src", "dst", "weight"])
            with tempfile.TemporaryDirectory() as scratch:
                shape = Shape(frame, directed, name == "bipartite", Path(scratch), args.threads)
                for algorithm in args.algorithms:
                    print(f"| {name} | {len(frame):,} | {algorithm} | {row(shape, algorithm, args)} |", flush=True)


if __name__ == "__main__":
    main()
