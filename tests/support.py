"""Running the command and the examples as real processes."""

import json
import random
import subprocess
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
PREGOLYA = str(ROOT / "target/debug/pregolya")
PATIENCE = 120


def command(line):
    """The words of a command line, whose first is a built-in command or an example."""
    first, *rest = line.split() if isinstance(line, str) else line
    example = first.removeprefix("example:")
    return [PREGOLYA, first, *rest] if example == first else [str(ROOT / "target/debug/examples" / example), *rest]


def attempt(line, **options):
    return subprocess.run(command(line), capture_output=True, timeout=PATIENCE, **options)


def run(line, **options):
    done = attempt(line, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def refusal(line, **options):
    done = attempt(line, **options)
    assert (done.returncode, done.stdout) == (1, b""), done.stderr.decode()
    return done.stderr.decode()


def until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def write_graph(path, vertices, edges, name=str):
    draw = random.Random(vertices)
    ends = ((edge % vertices, int(vertices * draw.random() ** 2)) for edge in range(edges))
    Path(path).write_text(
        "src,dst,weight\n" + "".join(f"{name(a)},{name(b)},{draw.randrange(1, 9)}\n" for a, b in ends)
    )


def statistics():
    return json.loads(Path("stats.json").read_text())


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Running:
    """A command under way, whose messages go to a file."""

    def __init__(self, words, log, **options):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(words, stderr=file, **options)

    def said(self):
        return self.log.read_text()

    def workers(self, count):
        until(lambda: len(psutil.Process(self.process.pid).children()) >= count)
        return psutil.Process(self.process.pid).children()

    def succeeds(self):
        assert self.process.wait(PATIENCE) == 0, self.said()

    def fails(self):
        assert self.process.wait(PATIENCE) == 1, self.said()
        return self.said()
