"""What a benchmark case is, and how one run of a process is measured."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 10


@dataclass(frozen=True)
class Case:
    """One algorithm on one graph, read as undirected."""

    algorithm: str
    prefix: Path
    threads: int

    @property
    def edges(self) -> Path:
        return self.prefix.with_suffix(".wel" if self.algorithm == "sssp" else ".el")

    @property
    def source(self) -> int:
        return int(json.loads(self.prefix.with_suffix(".json").read_text())["hub"])


@dataclass(frozen=True)
class Run:
    """The seconds of the whole process and of its computing, and its peak resident memory."""

    whole: float
    compute: float
    megabytes: float


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float
    output: str

    def run(self, compute: float) -> Run:
        return Run(self.seconds, compute, self.megabytes)


def execute(command: list[str], case: Case) -> Process:
    return execute_on(command, case.edges, case.threads)


def execute_on(command: list[str], edges: Path, threads: int) -> Process:
    """Run a command to its end, with its input in the page cache and no earlier writes pending."""
    os.sync()
    with edges.open("rb", buffering=0) as file:
        buffer = bytearray(1 << 20)
        while file.readinto(buffer):
            pass
    limits = dict.fromkeys(["OMP_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"], str(threads))
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | limits)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if child.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return Process(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10), output)
