"""Workers write the bytes of one process, tell of errors once, and leave nothing behind."""

import gzip
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from support import PREGOLYA, ROOT, is_gone, refusal, run, statistics, until, write_graph

COMMANDS = [
    "pagerank text.csv --weight weight",
    "pagerank edges.csv --undirected --partitions 6 --policy svc",
    "bfs edges.csv --source 3",
    "sssp text.csv --source v3 --undirected",
    "components text.csv",
    "partition edges.csv --partitions 7 --policy restream+hybrid",
    "partition text.csv --partitions 4 --policy fec --undirected -o /dev/null --edges-out -",
    "partition edges.csv --partitions 4 --lines",
    "example:matching sides.csv",
    "example:max_value edges.csv --vertices values.csv",
    "example:own_rule text.csv --partitions 3",
    "example:pagerank edges.csv --iterations 3 --no-combiner",
    f"example:parts_cost {ROOT}/samples/bicycle-uses.csv --vertices {ROOT}/samples/bicycle-parts.csv",
    "example:routes text.csv --source v3",
    "example:semi_clustering small.csv",
    "example:shortest_paths edges.csv --source 3",
    "example:spanning_forest text.csv --undirected",
]


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split()[0])
def test_any_number_of_workers_gives_the_same_bytes(line):
    write_graph("edges.csv", 2000, 5000)
    write_graph("text.csv", 1000, 1200, name=lambda vertex: f"v{vertex}")
    write_graph("small.csv", 50, 150)
    Path("values.csv").write_text("id,value\n" + "".join(f"{vertex},{vertex % 97}\n" for vertex in range(2000)))
    Path("sides.csv").write_text("src,dst\n" + "".join(f"{edge % 90},{90 + edge**2 % 70}\n" for edge in range(300)))
    expected = run(line)
    assert expected.count(b"\n") > 3
    for workers in (1, 2, 3, 5):
        assert run(f"{line} --workers {workers}") == expected, workers


def test_32_workers():
    write_graph("edges.csv", 500, 2000)
    assert run("pagerank edges.csv --workers 32 --stats stats.json") == run("pagerank edges.csv")
    assert (statistics()["workers"], statistics()["partitions"]) == (32, 64)


def test_input_that_cannot_be_split_or_read_twice():
    write_graph("edges.csv", 30_000, 100_000, name=lambda vertex: f'"line\n{vertex}"')
    text, expected = Path("edges.csv").read_bytes(), run("components edges.csv")
    Path("edges.csv.gz").write_bytes(gzip.compress(text))
    assert run("components edges.csv --workers 3") == expected
    assert run("components edges.csv.gz --workers 3") == expected
    assert run("components - --workers 3", input=text) == expected
    run("components edges.csv -o one.csv.gz")
    run("components edges.csv -o three.csv.gz --workers 3")
    assert Path("one.csv.gz").read_bytes() == Path("three.csv.gz").read_bytes()


def test_a_graph_is_prepared_on_workers_and_used_by_any_number():
    write_graph("edges.csv", 2000, 9000, name=lambda vertex: f"v{vertex}")
    run("prepare edges.csv --workers 2 --policy fec -o graph.pgl")
    assert run("partition graph.pgl --partitions 4") == run("partition edges.csv --partitions 4 --policy fec")
    for workers in ("", "--workers 3", "--workers 5"):
        assert run(f"sssp graph.pgl --source v1 {workers}") == run("sssp edges.csv --source v1")


def test_a_result_folder_has_a_part_for_each_partition_and_replaces_only_a_result():
    write_graph("edges.csv", 2000, 5000)
    run("components edges.csv --workers 3 -o result/")
    run("components edges.csv --workers 2 -o result/")
    parts = [Path(f"result/part-0000{index}.csv") for index in range(4)]
    assert sorted(Path("result").iterdir()) == [Path("result/_SUCCESS"), *parts]
    assert [row for part in parts for row in part.read_bytes().splitlines()[1:]] == run("components edges.csv").split()[
        1:
    ]
    Path("result/notes.txt").write_text("precious")
    assert "notes.txt" in refusal("components edges.csv --workers 2 -o result/")
    Path("result/notes.txt").unlink()
    assert "destroy" in refusal("example:pagerank edges.csv -o result/ --edges-out result/edges.csv")
    Path("result/_SUCCESS").unlink()
    assert "no whole result" in refusal("components edges.csv -o result/")
    assert sorted(os.listdir()) == ["edges.csv", "result"]


def test_one_message_may_be_larger_than_any_limit_of_grpc():
    Path("edges.csv").write_text("1,2\n2,3\n1,3\n")
    result = run("example:faulty edges.csv --fault shout --amount 40000000 --workers 2")
    assert result == b"id,value\n1,0\n2,40000000\n3,40000000\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("components bad.csv", "bad.csv:3002: an id is empty"),
        ("bfs edges.csv --source nowhere", '"nowhere" is not a vertex'),
        ("example:faulty edges.csv --fault panic", 'vertex "1" failed in superstep 1: this vertex has had enough'),
        ("components edges.csv -o /dev/full", "No space left"),
    ],
)
def test_an_error_is_told_once_as_one_process_tells_it(line, cause):
    write_graph("edges.csv", 1000, 3000)
    rows = Path("edges.csv").read_text()
    Path("bad.csv").write_text(rows + "1,,1\n" + rows.split("\n", 1)[1] + ",2,2\n")
    said = refusal(f"{line} --workers 3")
    assert said.count(cause) == 1 and "panicked" not in said
    assert said.splitlines()[-1] == refusal(line).splitlines()[-1]


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_coordinator(start, sign):
    write_graph("edges.csv", 1000, 3000)
    Path("tmp").mkdir()
    line = "example:faulty - --fault sleep --amount 100 --workers 2 -o out.csv"
    with open("edges.csv") as edges:
        running = start(line, stdin=edges, env=os.environ | {"TMPDIR": os.path.abspath("tmp")})
    until(lambda: "cut into" in running.said())
    workers = running.workers(2)
    for process in [psutil.Process(running.process.pid), *workers]:
        assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
    assert all(worker.environ()["PREGOLYA_SECRET"] not in str([worker.cmdline(), running.said()]) for worker in workers)
    running.process.send_signal(sign)
    until(lambda: running.process.poll() is not None and all(map(is_gone, workers)), patience=5)
    assert (sorted(os.listdir()), os.listdir("tmp")) == (["edges.csv", "tmp"], [])


def test_workers_join_by_themselves_and_strangers_are_turned_away(start):
    write_graph("edges.csv", 1000, 3000)
    running = start("components edges.csv -o out.csv --workers 2 --listen 127.0.0.1:0 --secret-file secret")
    address = until(lambda: re.search(r"waiting for 2 workers at (\S+)\n", running.said()))[1]
    assert Path("secret").stat().st_mode & 0o777 == 0o600

    guess = os.environ | {"PREGOLYA_SECRET": "this is not the secret"}
    assert "another secret" in refusal(f"worker --join {address}", env=guess)
    shutil.copy(PREGOLYA, "other")
    with open("other", "ab") as other:
        other.write(b"\0")
    words = ["./other", "worker", "--join", address, "--secret-file", "secret"]
    assert b"another build" in subprocess.run(words, capture_output=True, timeout=60).stderr

    workers = [start(f"worker --join {address} --secret-file secret") for _ in range(2)]
    for process in [running, *workers]:
        process.succeeds()
    assert Path("out.csv").read_bytes() == run("components edges.csv")
    assert not Path("secret").exists()


def test_workers_that_never_come_are_not_waited_for():
    Path("edges.csv").write_text("1,2\n")
    said = refusal("components edges.csv --workers 2 --listen 127.0.0.1:0 --secret-file secret --join-timeout 1s")
    assert "only 0 of 2 workers" in said
