"""Run pregolya and its peers in turn on the same files, check that they agree, and print medians and ratios.

A ratio is the peer's figure over pregolya's, so above 1 pregolya is ahead. GAP's programs are found through GAP_DIR.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import astuple
from pathlib import Path
from statistics import median

from contenders import HERE, PEERS, Pregolya
from measure import Case, Run

ALGORITHMS = ["pagerank", "bfs", "sssp", "components"]


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data", type=Path, default=HERE.parent / "target/graphs", help="where graphs are kept")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=["kron-22", "urand-22", "road-22"], metavar="KIND-SCALE")
    parser.add_argument("--algorithms", nargs="+", default=ALGORITHMS, choices=ALGORITHMS)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    add_common_arguments(parser)
    parser.add_argument("options", nargs="*", help="more options for pregolya, after --")
    return parser.parse_args()


def graph_files(name: str, seed: int, folder: Path) -> Path:
    prefix = folder / f"{name}-seed{seed}"
    if not prefix.with_suffix(".json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        arguments = [HERE / "make_graph.py", *name.split("-"), prefix, "--seed", seed]
        subprocess.run([sys.executable, *map(str, arguments)], check=True)
    return prefix


def medians(runs: list[Run]) -> Run:
    return Run(*map(median, zip(*map(astuple, runs), strict=True)))


def figures(run: Run, ours: Run | None = None) -> str:
    cells = [f"{run.whole:.2f}", f"{run.compute:.3f}", f"{run.megabytes:.0f}"]
    if ours:
        cells = [f"{cell} ({a / b:.2f}×)" for cell, a, b in zip(cells, astuple(run), astuple(ours), strict=True)]
    return " | ".join(cells)


def compare(label: str, case: Case, names: list[str], args: argparse.Namespace) -> bool:
    """Print the rows of one case, and tell whether all peers agree."""
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        ours = Pregolya(case, Path(scratch), args.options)
        peers = [PEERS[name](case, Path(scratch)) for name in names]
        turns = [[ours.run(), *(peer.run() for peer in peers)] for _ in range(args.repeats)]
        own, *theirs = (medians(list(runs)) for runs in zip(*turns, strict=True))
        agreements = [peer.agrees(ours.result) for peer in peers]
    print(f"| {label} | {case.algorithm} | pregolya | {figures(own)} | |")
    for name, run, agrees in zip(names, theirs, agreements, strict=True):
        print(f"| | | {name} | {figures(run, own)} | {'agrees' if agrees else 'DIFFERS'} |", flush=True)
    return all(agreements)


def main() -> int:
    args = parse_arguments()
    reasons = {name: PEERS[name].missing() for name in args.peers}
    for name, reason in reasons.items():
        if reason:
            print(f"skipping {name}: {reason}")
    names = [name for name, reason in reasons.items() if not reason]
    print("| Graph | Algorithm | Program | Whole, s | Compute, s | Peak, MiB | Answer |\n" + "| --- " * 7 + "|")
    agreed = True
    for graph in args.graphs:
        prefix = graph_files(graph, args.seed, args.data)
        for algorithm in args.algorithms:
            agreed &= compare(graph, Case(algorithm, prefix, args.threads), names, args)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
