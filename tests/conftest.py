import pytest
from support import Running, command, run, write_graph

LONG_RUN = "pagerank edges.csv --iterations 400"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start(tmp_path_factory):
    """Starts commands, and ends those that a test leaves running."""
    started = []

    def start(line, prefix=(), **options):
        started.append(Running([*prefix, *command(line)], tmp_path_factory.mktemp("log") / "stderr", **options))
        return started[-1]

    yield start
    for running in started:
        running.process.kill()
        running.process.wait()


@pytest.fixture
def long_run():
    """A command that takes a few seconds on workers, and its result."""
    write_graph("edges.csv", 30_000, 150_000)
    return f"{LONG_RUN} -o out.csv --stats stats.json", run(LONG_RUN)
