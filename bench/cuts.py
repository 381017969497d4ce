"""Tabulate the quality, time and PageRank's traffic of some policies, beside `gpmetis` if it is installed."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from compare import add_common_arguments, graph_files
from contenders import HERE
from scipy import sparse

POLICIES = ["hash", "oec", "hvc", "cvc", "contiguous-eb+low-degree", "fennel", "fec", "restream", "auto"]


def stats(scratch: Path, *arguments: object) -> Any:
    outputs = ["--undirected", "-o", scratch / "out.csv", "--stats", scratch / "stats.json"]
    command = [HERE.parent / "target/release/pregolya", *arguments, *outputs]
    subprocess.run(list(map(str, command)), check=True, stderr=subprocess.DEVNULL)
    return json.loads((scratch / "stats.json").read_text())


def simplify(edges: Path, scratch: Path) -> Path:
    """Write the graph without repeats, loops or direction, as a METIS file."""
    ends = pl.read_csv(edges, separator=" ", has_header=False, columns=[0, 1]).to_numpy()
    ids, ends = np.unique(ends[ends[:, 0] != ends[:, 1]], return_inverse=True)
    matrix = sparse.csr_array((np.ones(len(ends), bool), ends.T), shape=(len(ids), len(ids)))
    matrix += matrix.T
    metis = scratch / "graph.metis"
    rows = pl.DataFrame({"row": matrix.tocoo().coords[0], "column": matrix.indices + 1})
    lines = rows.group_by("row", maintain_order=True).agg(pl.col("column").cast(str).str.join(" "))
    metis.write_text(f"{len(ids)} {matrix.nnz // 2}\n" + "\n".join(lines["column"]) + "\n")
    return metis


def rows(edges: Path, scratch: Path, args: argparse.Namespace) -> list[str]:
    metis = simplify(edges, scratch)
    common = [metis, "--partitions", args.partitions, "--threads", args.threads]
    ways: dict[str, list[object]] = {policy: ["--policy", policy] for policy in POLICIES}
    seconds = {}
    if shutil.which("gpmetis"):
        start = time.perf_counter()
        subprocess.run(["gpmetis", "-ufactor=30", metis, str(args.partitions)], check=True, stdout=subprocess.DEVNULL)
        seconds["METIS"] = time.perf_counter() - start
        ways["METIS"] = ["--assignment", f"{metis}.part.{args.partitions}"]
    else:
        print("skipping METIS: gpmetis is not installed", file=sys.stderr)
    lines = []
    for name, way in ways.items():
        cut = stats(scratch, "partition", *common, *way)
        sent = stats(scratch, "pagerank", *common, *way, "--iterations", 1)["bytes_sent"]
        measures = [f"{cut[measure]:.3f}" for measure in ("edge_cut", "replication_factor", "edge_imbalance")]
        whole = seconds.get(name, sum(cut["seconds"].values()))
        label = f"auto: {cut['policy']}" if name == "auto" else name
        lines.append(" | ".join([label, *measures, f"{whole:.2f}", f"{sent / 1e6:.3f}"]))
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=["kron-20", "road-20"], help="KIND-SCALE, or a file of `src dst`")
    parser.add_argument("--partitions", type=int, default=16)
    add_common_arguments(parser)
    args = parser.parse_args()
    print("| Graph | Policy | Edge cut | Replication | Edge imbalance | Seconds | MB a round |\n" + "| --- " * 7 + "|")
    for graph in args.graphs:
        edges = Path(graph) if Path(graph).exists() else graph_files(graph, args.seed, args.data).with_suffix(".el")
        with tempfile.TemporaryDirectory() as scratch:
            for index, line in enumerate(rows(edges, Path(scratch), args)):
                print(f"| {'' if index else Path(graph).stem} | {line} |", flush=True)


if __name__ == "__main__":
    main()
