"""Measure runs on worker processes of this machine. libgrape-lite's `run_app` is found through GRAPE_APP."""

import argparse
import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from compare import add_common_arguments, graph_files
from contenders import Pregolya
from cuts import simplify
from measure import Case, execute

POLICIES = ["auto", "hash", "oec", "hvc", "cvc", "contiguous-eb+low-degree", "fec", "restream"]


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch = args, scratch

    def case(self, algorithm: str, graph: str, threads: int = 1) -> Case:
        return Case(algorithm, graph_files(graph, self.args.seed, self.args.data), threads)

    def on(self, workers: int, case: Case, *options: object, rounds: int = 10) -> Pregolya:
        contender = Pregolya(
            case, self.scratch, [*(["--workers", str(workers)] if workers else []), *map(str, options)]
        )
        if case.algorithm == "pagerank":
            contender.command[contender.command.index("--iterations") + 1] = str(rounds)
        return contender

    def medians(self, ways: dict[str, Pregolya]) -> dict[str, dict[str, Any]]:
        """Run the ways in turn."""

        def measure(way: Pregolya) -> dict[str, Any]:
            run, stats = way.run(), json.loads(way.stats.read_text())
            return {"whole": run.whole, "compute": run.compute, **stats["peak_bytes"], **stats}

        turns = [{name: measure(way) for name, way in ways.items()} for _ in range(self.args.repeats)]
        middles = ("whole", "compute", "worker", "coordinator")
        return {
            name: turns[0][name] | {key: median(turn[name][key] for turn in turns) for key in middles} for name in ways
        }

    def scaling(self) -> None:
        print("| Workers | Whole, s | Compute, s | Largest worker, MiB | Coordinator, MiB | MB a round | Policy |")
        ways = {"one process": self.on(0, self.case("pagerank", "kron-22", 2))}
        ways |= {str(workers): self.on(workers, self.case("pagerank", "kron-22")) for workers in (2, 4, 8, 16, 32)}
        for name, run in self.medians(ways).items():
            memory = f"{run['worker'] / 2**20:.0f} | {run['coordinator'] / 2**20:.0f}"
            times = f"{run['whole']:.2f} | {run['compute']:.2f}"
            print(f"| {name} | {times} | {memory} | {run['bytes_sent'] / 1e7:.0f} | {run['policy']} |")

    def latency(self) -> None:
        case = self.case("bfs", "road-22")
        ours: list[float] = []
        theirs: list[float] = []
        for _ in range(self.args.repeats):
            ours.append(self.on(2, case).run().compute)
            if app := os.environ.get("GRAPE_APP"):
                files = ["--efile", case.edges, "--vfile", case.prefix.with_suffix(".v"), "--out_prefix", self.scratch]
                command = [app, *files, "--application", "bfs", "--bfs_source", case.source, "--app_concurrency", 2]
                output = execute(list(map(str, command)), case).output
                theirs += map(float, re.findall(r"run algorithm: (\S+) sec", output))
        steps = json.loads((self.scratch / "stats.json").read_text())["supersteps"]
        print(f"BFS on road-22 with 2 workers: {median(ours):.2f} s, {median(ours) / steps * 1e6:.0f} µs a superstep")
        print(
            f"libgrape-lite in one process: {median(theirs):.2f} s"
            if theirs
            else "skipping libgrape-lite: GRAPE_APP is not set"
        )

    def policies(self) -> None:
        print(f"| Graph | Algorithm | {' | '.join(POLICIES)} | METIS |")
        for graph in ("kron-20", "urand-20", "road-22"):
            metis = simplify(self.case("bfs", graph).edges, self.scratch)
            began = time.perf_counter()
            subprocess.run(["gpmetis", "-ufactor=30", metis, "4"], check=True, stdout=subprocess.DEVNULL)
            cutting = time.perf_counter() - began
            for algorithm in ("pagerank", "bfs", "components"):
                case = self.case(algorithm, graph)
                ways = {policy: self.on(2, case, "--policy", policy) for policy in POLICIES}
                runs = self.medians(ways | {"METIS": self.on(2, case, "--assignment", f"{metis}.part.4")})
                cells = [f"{run['whole']:.2f} ({run['compute']:.2f})" for run in runs.values()]
                print(f"| {graph} | {algorithm} | {' | '.join(cells)} + {cutting:.1f} |", flush=True)

    def overhead(self) -> None:
        case, saving = (
            self.case("pagerank", "kron-22"),
            ["--checkpoint", self.scratch / "saved", "--checkpoint-every", 20],
        )
        ways = {"plain": self.on(2, case, rounds=100), "with checkpoints": self.on(2, case, *saving, rounds=100)}
        for name, run in self.medians(ways).items():
            print(f"100 rounds {name}: {run['whole']:.2f} s, of which {run['compute']:.2f} s computing")

    def recovery(self) -> None:
        """A worker is killed some supersteps after a checkpoint. Processor time is counted until all have caught up."""
        case, saved = self.case("pagerank", "kron-22"), self.scratch / "saved"

        def cost(*options: object) -> float:
            way = self.on(4, case, "--checkpoint", saved, "--checkpoint-every", 40, *options, rounds=79)
            with subprocess.Popen(way.command, stderr=subprocess.DEVNULL) as run:
                while not any(saved.glob("*.json")):
                    time.sleep(0.01)
                time.sleep(self.args.delay)
                coordinator = psutil.Process(run.pid)
                victim = coordinator.children()[0]
                victim.kill()
                began, samples = time.perf_counter(), []
                while run.poll() is None:
                    with contextlib.suppress(psutil.Error):
                        processes = [coordinator, *(child for child in coordinator.children() if child != victim)]
                        samples.append((time.perf_counter() - began, sum(sum(p.cpu_times()[:2]) for p in processes)))
                    time.sleep(0.02)
            [recovery] = json.loads(way.stats.read_text())["recoveries"]
            spent = next(used for when, used in samples if when >= recovery["seconds"]) - samples[0][1]
            print(f"{spent:.2f} s of processor time for {recovery}")
            return float(spent)

        turns = [[cost(), cost("--log-limit", 0)] for _ in range(self.args.repeats)]
        confined, everyone = map(median, zip(*turns, strict=True))
        print(f"confined recovery: {confined:.2f} s; all going back: {everyone:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["scaling", "latency", "policies", "overhead", "recovery"]
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    parser.add_argument("--delay", type=float, default=1.8, help="seconds from a committed checkpoint to the kill")
    add_common_arguments(parser)
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        for part in args.parts:
            getattr(Bench(args, Path(scratch)), part)()


if __name__ == "__main__":
    main()
