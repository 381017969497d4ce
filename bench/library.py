"""Time each algorithm beyond searching and ranking beside its fastest peer, in turn, and show a figure of each answer.

GAP's programs are found through GAP_DIR, and libgrape-lite's `run_app` through GRAPE_APP.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from compare import add_common_arguments, graph_files
from contenders import HERE, Gap
from measure import Case, execute

OPTIONS = {
    "triangles": "--undirected",
    "lcc": "--undirected",
    "cdlp": "--undirected --iterations 10",
    "kcore": "--undirected",
    "leiden": "--undirected",
    "betweenness": "--undirected --samples 16",
    "scc": "",
    "components": "--weight score --threshold 0.5",
}
Figures = tuple[float, float | None]


def made(kind: str, source: object, path: Path) -> Path:
    if not path.exists():
        subprocess.run([sys.executable, str(HERE / "make_pairs.py"), kind, str(source), str(path)], check=True)
    return path


def ours(case: Case, edges: Path, scratch: Path) -> Figures:
    result, stats = scratch / "out.csv", scratch / "stats.json"
    command = [HERE.parent / "target/release/pregolya", case.algorithm, edges, *OPTIONS[case.algorithm].split()]
    process = execute(list(map(str, [*command, "--threads", case.threads, "-o", result, "--stats", stats])), case)
    told = json.loads(stats.read_text())
    figure = told.get("triangles", told.get("modularity"))
    if case.algorithm in ("kcore", "scc", "components"):
        with result.open() as rows:
            cells = (row.rstrip().split(",") for row in rows if not row.startswith("id,"))
            figure = sum(int(value) if case.algorithm == "kcore" else vertex == value for vertex, value in cells)
    return process.seconds if case.algorithm == "components" else told["seconds"]["compute"], figure


def theirs(case: Case, edges: Path, scratch: Path) -> Figures | None:
    if case.algorithm in ("triangles", "betweenness"):
        if Gap.missing():
            return None
        program = [Gap.path("tc"), "-a"] if case.algorithm == "triangles" else [Gap.path("bc"), "-i", "16"]
        output = execute([*program, "-s", "-n", "1", "-f", str(edges)], case).output
        total = re.search(r"(\d+) triangles", output)
        return float(re.findall(r"Trial Time:\s+(\S+)", output)[0]), float(total[1]) if total else None
    if case.algorithm == "cdlp" and "GRAPE_APP" in os.environ:
        files = ["--efile", edges, "--vfile", case.prefix.with_suffix(".v"), "--out_prefix", scratch]
        settings = ["--application", "cdlp", "--cdlp_mr", 10, "--app_concurrency", case.threads]
        output = execute(list(map(str, [os.environ["GRAPE_APP"], *files, *settings])), case).output
        return float(re.findall(r"run algorithm: (\S+) sec", output)[0]), None
    if case.algorithm in ("cdlp", "lcc"):
        return None
    command = [sys.executable, HERE / "library_peers.py", case.algorithm, edges, case.threads, scratch / "peer.csv"]
    seconds, figure = json.loads(execute(list(map(str, command)), case).output.splitlines()[-1])
    return seconds, figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=["kron-22", "road-22"], metavar="KIND-SCALE")
    parser.add_argument("--algorithms", nargs="+", default=list(OPTIONS), choices=OPTIONS)
    add_common_arguments(parser)
    args = parser.parse_args()
    print("| Algorithm | Graph | Seconds | Peer's | Ratio | Figure | Peer's |")
    for algorithm in args.algorithms:
        for graph in args.graphs[:1] if algorithm == "components" else args.graphs:
            case = Case(algorithm, graph_files(graph, args.seed, args.data), args.threads)
            edges = (
                made("turn", case.edges, case.prefix.with_suffix(".turned.el")) if algorithm == "scc" else case.edges
            )
            if algorithm == "components":
                graph, edges = "10M pairs", made("score", 10_000_000, args.data / "pairs.csv")
            with tempfile.TemporaryDirectory(dir=args.data) as scratch:
                turns = [[run(case, edges, Path(scratch)) for run in (ours, theirs)] for _ in range(args.repeats)]
            own, peer = ([run for run in runs if run] for runs in zip(*turns, strict=True))
            seconds = [median(run[0] for run in runs) for runs in (own, peer) if runs]
            cells = (
                f"{seconds[1]:.3f} | {seconds[1] / seconds[0]:.2f} | {own[0][1]} | {peer[0][1]}" if peer else "| | |"
            )
            print(f"| {algorithm} | {graph} | {seconds[0]:.3f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
