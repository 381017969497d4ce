"""Runs across network namespaces, so that nothing relies on loopback or a shared disk."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import run, statistics, until, write_graph

SECRET = os.environ | {"PREGOLYA_SECRET": "known to all four machines"}
ADDRESS = "10.77.0.1:7000"


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


@pytest.fixture
def machines():
    """Four namespaces on one switch, which has a fifth."""
    switch, *names = (f"pregolya-{os.getpid()}-{index}" for index in range(5))
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", switch], capture_output=True).returncode:
        pytest.skip("network namespaces need root and iproute2")
    try:
        ip(f"-n {switch} link add name hub up type bridge")
        for index, name in enumerate(names):
            ip(f"netns add {name}")
            ip(f"-n {switch} link add name port{index} up master hub type veth peer name wire netns {name}")
            ip(f"-n {name} address add 10.77.0.{index + 1}/24 dev wire")
            ip(f"-n {name} link set wire up")
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in [switch, *names]:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def test_machines_that_share_no_disk(machines, start):
    write_graph("edges.csv", 20_000, 90_000, name=lambda vertex: f"v{vertex}")
    own_disk = ["sh", "-c", f'mount -t tmpfs none {os.getcwd()} && cd / && exec "$@"', "sh"]
    workers = [start(f"worker --join {ADDRESS}", prefix=machine + own_disk, env=SECRET) for machine in machines[1:]]
    with open("edges.csv") as edges:
        line = f"pagerank - --workers 3 --listen {ADDRESS} -o out.csv"
        running = start(line, prefix=machines[0], env=SECRET, stdin=edges)
    for process in [running, *workers]:
        process.succeeds()
    assert Path("out.csv").read_bytes() == run("pagerank edges.csv")


@pytest.mark.parametrize(
    "cut", ["link set wire down", "route add blackhole 10.77.0.3"], ids=["from all", "from a peer"]
)
def test_a_worker_is_cut_off(machines, start, long_run, cut):
    line, expected = long_run
    line += f" --workers 3 --listen {ADDRESS} --checkpoint saved --checkpoint-every 20"
    running = start(line, prefix=machines[0], env=SECRET)
    for machine in machines[1:]:
        start(f"worker --join {ADDRESS}", prefix=machine, env=SECRET)
    until(lambda: list(Path("saved").glob("*.json")))
    ip(f"-n {machines[1][-1]} {cut}")
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected
    assert [recovery["recomputed_partitions"] for recovery in statistics()["recoveries"]] == [2]
