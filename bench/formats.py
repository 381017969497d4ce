"""Time reading each format beside Polars. Ours is the `read` of the statistics; `build` numbers the ids."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from compare import add_common_arguments
from contenders import HERE
from measure import execute_on

POLARS = """
import sys, time, polars as pl
path, ids = sys.argv[1:]
kinds = dict.fromkeys(["src", "dst"], pl.Categorical) if ids == "text" else {}
began = time.perf_counter()
pl.read_csv(path, schema_overrides=kinds) if path.endswith("csv") else pl.scan_parquet(path).cast(kinds).collect()
print(time.perf_counter() - began)
"""


def write_all(folder: Path, edges: int, ids: str, only_csv: bool) -> None:
    rng, vertices = np.random.default_rng(1), edges // 10
    frame = pl.DataFrame({end: rng.integers(1, vertices + 1, edges) for end in ("src", "dst")})
    if ids == "text":
        frame = frame.select(pl.format("user-{}@example.org", pl.col(end)).alias(end) for end in frame.columns)
    frame.write_csv(folder / "e.csv")
    frame.write_parquet(folder / "e.parquet")
    if only_csv:
        return
    frame.write_ipc(folder / "e.arrow")
    frame.write_ndjson(folder / "e.jsonl")
    frame.write_csv(folder / "e.csv.gz", compression="gzip")
    frame.write_csv(folder / "e.csv.zst", compression="zstd")

    def write(name: str, heading: str, lines: pl.DataFrame) -> None:
        with (folder / name).open("wb") as file:
            file.write(heading.encode())
            file.flush()
            lines.write_csv(file, separator=" ", include_header=False, quote_style="never")

    spelled = frame.select(
        pl.format('"{}"' if ids == "text" else "{}", pl.col(end)).alias(end) for end in frame.columns
    )
    lists = spelled.group_by("src").agg(pl.format("[{},1]", "dst").str.join(",").alias("dst"))
    write("e.giraph", "", lists.select(pl.format("[{},0,[{}]]", "src", "dst")))
    write("out.e", "% asym unweighted\n", frame)
    if ids == "integer":
        write("e.mtx", f"%%MatrixMarket matrix coordinate pattern general\n{vertices} {vertices} {edges}\n", frame)
        write("e.gr", f"p sp {vertices} {edges}\n", frame.select(pl.lit("a"), "src", "dst", w=pl.lit(1)))
        half = frame.filter(pl.col("src") < pl.col("dst"))
        both = pl.concat([half, half.select(src="dst", dst="src")]).group_by("src")
        every = pl.DataFrame({"src": np.arange(1, vertices + 1)})
        lines = every.join(both.agg(pl.col("dst").cast(pl.String).str.join(" ")), "src", "left").sort("src")
        write("e.graph", f"{vertices} {len(half)}\n", lines.select(pl.col("dst").fill_null(" ")))


def ours(path: Path, threads: int, scratch: Path) -> tuple[float, float, float]:
    stats, format = scratch / "stats.json", ["--format", "giraph-json"] if path.suffix == ".giraph" else []
    command = [HERE.parent / "target/release/pregolya", "components", path, *format, "--threads", threads]
    process = execute_on(list(map(str, [*command, "--top", 1, "--stats", stats])), path, threads)
    seconds = json.loads(stats.read_text())["seconds"]
    return seconds["read"], seconds["build"], process.megabytes


def report(paths: list[Path], ids: str, args: argparse.Namespace, scratch: Path) -> None:
    rate_of_csv = 0.0
    for path in paths:
        own, theirs = [], []
        for _ in range(args.repeats):
            own.append(ours(path, args.threads, scratch))
            if path.name in ("e.csv", "e.parquet"):
                theirs.append(
                    float(execute_on([sys.executable, "-c", POLARS, str(path), ids], path, args.threads).output)
                )
        read, build, peak = map(median, zip(*own, strict=True))
        # A compressed file counts for the text that it holds.
        rate = (path.with_suffix("") if path.suffix in (".gz", ".zst") else path).stat().st_size / read / 1e6
        rate_of_csv = rate_of_csv or rate
        peer = (
            f"{median(theirs):.3f} | {median(theirs) / read:.2f} | {median(theirs) / (read + build):.2f}"
            if theirs
            else "| |"
        )
        cells = f"{read:.3f} | {build:.3f} | {peak:.0f} | {rate:.0f} | {rate_of_csv / rate:.1f} | {peer}"
        print(f"| {ids} | {path.name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--only-csv-and-parquet", action="store_true")
    parser.add_argument("--write", nargs=2, metavar=("FOLDER", "IDS"), help=argparse.SUPPRESS)
    add_common_arguments(parser)
    args = parser.parse_args()
    if args.write:
        write_all(Path(args.write[0]), args.edges, args.write[1], args.only_csv_and_parquet)
        return
    print("| Ids | File | Read, s | Build, s | MiB | MB/s | CSV's over that | Polars, s | Ratio | With build |")
    for ids in ("integer", "text"):
        folder = args.data / f"formats-{args.edges}-{ids}"
        if not folder.exists():
            folder.mkdir(parents=True)
            # A child would count this process's memory as its own peak.
            subprocess.run([sys.executable, *sys.argv, "--write", str(folder), ids], check=True)
        with tempfile.TemporaryDirectory() as scratch:
            report(sorted(folder.iterdir(), key=lambda path: (path.name != "e.csv", path)), ids, args, Path(scratch))


if __name__ == "__main__":
    main()
