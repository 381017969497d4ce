"""Compare pregolya with itself: what other kinds of id, plain vertex programs, and a path or a star cost."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from compare import ALGORITHMS, add_common_arguments, graph_files
from contenders import HERE, Pregolya, answers
from measure import Case


def variant(kind: str, folder: Path, *other: Path) -> Path:
    prefix = folder / "-".join([kind, *(path.name for path in other)])
    if not prefix.with_suffix(".json").exists():
        subprocess.run([sys.executable, *map(str, [HERE / "make_variant.py", kind, prefix, *other])], check=True)
    return prefix


def table(title: str, phases: list[str], contenders: dict[str, Pregolya], repeats: int) -> None:
    """Run them in turn, and print the medians of some phases' seconds, with their ratios to the first."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    peaks = {}
    for _ in range(repeats):
        for name, contender in contenders.items():
            run = contender.run()
            seconds[name].append(sum(contender.seconds()[phase] for phase in phases) if phases else run.whole)
            peaks[name] = run.megabytes
    print(f"\n| {title} | Seconds | Ratio | Peak, MiB |\n" + "| --- " * 4 + "|")
    first = median(next(iter(seconds.values())))
    for name, times in seconds.items():
        print(f"| {name} | {median(times):.2f} | {median(times) / first:.1f} | {peaks[name]:.0f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", default="kron-22", metavar="KIND-SCALE")
    add_common_arguments(parser)
    args = parser.parse_args()
    dense = graph_files(args.graph, args.seed, args.data)
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:

        def ours(algorithm: str, prefix: Path, example: str | None = None, *options: str) -> Pregolya:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            return Pregolya(Case(algorithm, prefix, args.threads), folder, list(options), example)

        graphs = {"dense": dense} | {kind: variant(kind, args.data, dense) for kind in ("sparse", "text")}
        loads = {kind: ours("pagerank", prefix) for kind, prefix in graphs.items()}
        table("Reading and building for PageRank, by ids", ["read", "build"], loads, args.repeats)

        programs = {
            "built-in": ours("pagerank", dense),
            "vertex program, with a combiner": ours("pagerank", dense, "pagerank"),
            "vertex program, without": ours("pagerank", dense, "pagerank", "--no-combiner"),
        }
        table("Computing PageRank", ["compute"], programs, args.repeats)
        built_in, *plain = (program.result for program in programs.values())
        agreed = all(answers("same", built_in, result) for result in plain)

        shapes = {shape: variant(shape, args.data) for shape in ("path", "star")}
        runs = {f"{name}, {shape}": ours(name, prefix) for shape, prefix in shapes.items() for name in ALGORITHMS}
        runs["vertex program for sssp, path"] = ours("sssp", shapes["path"], "shortest_paths")
        table("Whole process, a million edges", [], runs, args.repeats)
    print("\nthe vertex programs' ranks " + ("agree" if agreed else "DIFFER"))
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
