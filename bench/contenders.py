"""Pregolya and its peers, each with a way to time it and to compare its answer with pregolya's."""

import importlib.util
import json
import math
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from measure import ROUNDS, Case, Run, execute

HERE = Path(__file__).resolve().parent


def answers(*arguments: object) -> Any:
    """Ask answers.py. It is a process of its own, since a child's peak memory starts at its parent's."""
    command = [sys.executable, str(HERE / "answers.py"), *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


class Pregolya:
    """The command, or else one of the examples, with its own settings."""

    def __init__(self, case: Case, scratch: Path, options: list[str], example: str | None = None) -> None:
        self.case, self.result, self.stats = case, scratch / "pregolya.csv", scratch / "stats.json"
        settings = {"pagerank": ["--iterations", ROUNDS], "components": []}
        program = [f"examples/{example}"] if example else ["pregolya", case.algorithm]
        arguments = [*program[1:], case.edges, *settings.get(case.algorithm, ["--source", case.source])]
        arguments += ["--undirected", "--threads", case.threads, "-o", self.result, "--stats", self.stats, *options]
        self.command = [str(HERE.parent / "target/release" / program[0]), *map(str, arguments)]

    def run(self) -> Run:
        self.result.unlink(missing_ok=True)
        return execute(self.command, self.case).run(self.seconds()["compute"])

    def seconds(self) -> dict[str, float]:
        """The phases of the last run."""
        return dict(json.loads(self.stats.read_text())["seconds"])


class Peer(Protocol):
    def __init__(self, case: Case, scratch: Path) -> None: ...

    @staticmethod
    def missing() -> str | None:
        """Why the peer cannot run, if it cannot."""

    def run(self) -> Run: ...

    def agrees(self, result: Path) -> bool:
        """Whether pregolya's result file says the same as the peer."""


class Gap:
    """The GAP benchmark suite, at its best: the faster PageRank, and the best delta. It writes no result."""

    def __init__(self, case: Case, scratch: Path) -> None:
        self.case = case
        self.command = self.program(case.algorithm)
        if case.algorithm == "pagerank":
            self.command = min(self.command, self.program("pr_spmv"), key=self.compute_seconds)
        elif case.algorithm == "sssp":
            # Trying deltas on a binary copy of the graph saves reading the text each time.
            binary = scratch / "graph.wsg"
            execute([self.path("converter"), "-s", "-w", "-f", str(case.edges), "-b", str(binary)], case)
            trial = [self.path("sssp"), "-f", str(binary), "-r", str(case.source), "-n", "2", "-d"]
            delta = min((1 << power for power in range(14)), key=self.until_hopeless(trial))
            self.command += ["-d", str(delta)]
            binary.unlink()

    @staticmethod
    def missing() -> str | None:
        if "GAP_DIR" not in os.environ:
            return "GAP_DIR is not set"
        absent = [
            name for name in ("pr", "pr_spmv", "bfs", "sssp", "cc", "converter") if not Path(Gap.path(name)).exists()
        ]
        return f"GAP_DIR has no {', '.join(absent)}" if absent else None

    @staticmethod
    def path(name: str) -> str:
        return str(Path(os.environ["GAP_DIR"], name))

    def program(self, name: str) -> list[str]:
        name = {"pagerank": "pr", "components": "cc"}.get(name, name)
        settings = ["-i", str(ROUNDS), "-t", "0"] if name.startswith("pr") else ["-r", str(self.case.source)]
        return [self.path(name), "-s", "-f", str(self.case.edges), "-n", "1", *settings]

    def compute_seconds(self, command: list[str]) -> float:
        return self.time(command).compute

    def until_hopeless(self, trial: list[str]) -> Callable[[int], float]:
        """The time for each of rising deltas, which are no longer tried once one is far slower than the best."""
        times: list[float] = []

        def seconds(delta: int) -> float:
            hopeless = times and times[-1] > 1.5 * min(times)
            times.append(math.inf if hopeless else self.compute_seconds([*trial, str(delta)]))
            return times[-1]

        return seconds

    def time(self, command: list[str]) -> Run:
        process = execute(command, self.case)
        return process.run(min(map(float, re.findall(r"Trial Time:\s+(\S+)", process.output))))

    def run(self) -> Run:
        return self.time(self.command)

    def agrees(self, result: Path) -> bool:
        """GAP tells only a few figures. Of its PageRanks, pr_spmv is the one that does the same rounds as we do."""
        ours = answers("digest", result)
        command = self.program("pr_spmv") if self.case.algorithm == "pagerank" else self.command
        output = execute([*command, "-a"], self.case).output
        pairs = re.findall(r"^(\d+):(\S+)$", output, re.MULTILINE)
        if self.case.algorithm == "pagerank":
            theirs = sorted((float(rank) for _, rank in pairs), reverse=True)
            return all(math.isclose(a, b, rel_tol=1e-3) for a, b in zip(theirs, ours["largest"], strict=True))
        if self.case.algorithm == "components":
            sizes = sorted((int(size) for _, size in pairs), reverse=True)
            return bool(sizes == ours["group_sizes"]) and f"There are {ours['groups']} components" in output
        return re.search(rf"Tree (has|reaches) {ours['filled']} nodes", output) is not None


class SciPy:
    """Polars reads and writes, and SciPy computes. Every value is compared."""

    def __init__(self, case: Case, scratch: Path) -> None:
        self.case, self.result = case, scratch / "scipy.csv"

    @staticmethod
    def missing() -> str | None:
        return None if importlib.util.find_spec("scipy") else "SciPy is not installed"

    def run(self) -> Run:
        arguments = [HERE / "with_scipy.py", self.case.algorithm, self.case.edges, self.case.source, self.result]
        process = execute([sys.executable, *map(str, arguments)], self.case)
        return process.run(float(process.output))

    def agrees(self, result: Path) -> bool:
        return bool(answers("same", result, self.result))


PEERS: dict[str, type[Peer]] = {"gap": Gap, "scipy": SciPy}
