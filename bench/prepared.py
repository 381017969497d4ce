"""Time commands on a prepared graph, beside GAP on its own binary file, and the memory that partitioning takes."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from compare import add_common_arguments, graph_files
from contenders import HERE, Gap
from measure import Case, execute

PREGOLYA = str(HERE.parent / "target/release/pregolya")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", default="kron-22", metavar="KIND-SCALE")
    add_common_arguments(parser)
    args = parser.parse_args()
    case = Case("bfs", graph_files(args.graph, args.seed, args.data), args.threads)
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        ours, theirs = f"{scratch}/graph.pgl", f"{scratch}/graph.sg"
        common = [ours, "--threads", str(args.threads), "-o", f"{scratch}/out.csv"]
        execute([PREGOLYA, "prepare", str(case.edges), "--undirected", "-o", ours], case)
        commands = {
            "bfs": [PREGOLYA, "bfs", *common, "--source", str(case.source)],
            "components": [PREGOLYA, "components", *common],
        }
        for policy in ("fennel-eb", "restream"):
            commands[policy] = [PREGOLYA, "partition", *common, "--partitions", "16", "--policy", policy]
        if reason := Gap.missing():
            print(f"skipping gap: {reason}")
        else:
            execute([Gap.path("converter"), "-s", "-f", str(case.edges), "-b", theirs], case)
            commands["GAP bfs"] = [Gap.path("bfs"), "-f", theirs, "-n", "1", "-r", str(case.source)]
            commands["GAP components"] = [Gap.path("cc"), "-f", theirs, "-n", "1"]
        turns = [[execute(command, case) for command in commands.values()] for _ in range(args.repeats)]
        mapped = Path(ours).stat().st_size / (1 << 20)
    print("| Command | Whole, s | Peak beyond the mapped file, MiB |\n" + "| --- " * 3 + "|")
    for name, runs in zip(commands, zip(*turns, strict=True), strict=True):
        beyond = "" if name.startswith("GAP") else f"{median(run.megabytes for run in runs) - mapped:.0f}"
        print(f"| {name} | {median(run.seconds for run in runs):.2f} | {beyond} |")


if __name__ == "__main__":
    main()
