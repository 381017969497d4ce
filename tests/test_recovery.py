"""A run survives the loss of real processes, and ends with the bytes of an undisturbed one."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import ROOT, is_gone, refusal, run, statistics, until, write_graph

SAVING = "--checkpoint saved --checkpoint-every 20"


def manifests():
    return sorted(Path("saved").glob("*.json"))


def after_a_checkpoint(start, line, count=1):
    running = start(line)
    until(lambda: len(manifests()) >= count)
    return running


def killed_after_two_checkpoints(start, line):
    running = after_a_checkpoint(start, f"{line} {SAVING} --workers 2", 2)
    running.process.kill()
    running.process.wait()


@pytest.mark.parametrize("lost", [1, 2])
def test_only_the_partitions_of_killed_workers_compute_again(start, long_run, lost):
    line, expected = long_run
    Path("saved").mkdir()
    Path("saved/notes.json.txt").write_text("precious")
    running = after_a_checkpoint(start, f"{line} {SAVING} --workers 4")
    for worker in running.workers(4)[:lost]:
        worker.kill()
    until(lambda: "lost worker" in running.said(), patience=1)
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected
    [recovery] = statistics()["recoveries"]
    assert recovery["recomputed_partitions"] == 2 * lost and 20 <= recovery["checkpoint"] <= recovery["superstep"]
    assert os.listdir("saved") == ["notes.json.txt"]


@pytest.mark.parametrize(("options", "has_checkpoint"), [("", False), (f"{SAVING} --log-limit 0", True)])
def test_without_logs_all_go_back(start, long_run, options, has_checkpoint):
    line, expected = long_run
    running = start(f"{line} {options} --workers 3")
    until(manifests if has_checkpoint else lambda: "cut into" in running.said())
    running.workers(3)[1].kill()
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected
    [recovery] = statistics()["recoveries"]
    assert (recovery["recomputed_partitions"], recovery["checkpoint"] is not None) == (6, has_checkpoint)


def test_a_frozen_worker_is_replaced_by_the_survivors_and_shut_out(start, long_run):
    line, expected = long_run
    running = start(f"{line} {SAVING} --workers 3 --listen 127.0.0.1:0 --secret-file secret")
    address = until(lambda: running.said().endswith("\n") and running.said()).split()[-1]
    frozen, *others = (start(f"worker --join {address} --secret-file secret") for _ in range(3))
    until(manifests)
    frozen.process.send_signal(signal.SIGSTOP)
    until(lambda: "silent" in running.said(), patience=10)
    frozen.process.send_signal(signal.SIGCONT)
    assert "coordinator" in frozen.fails()
    for process in [running, *others]:
        process.succeeds()
    assert Path("out.csv").read_bytes() == expected
    assert "on 2 workers" in running.said()


def test_a_busy_worker_is_not_lost():
    Path("edges.csv").write_text("1,2\n")
    run("example:faulty edges.csv --fault sleep --amount 60 --workers 2 --stats stats.json")
    assert statistics()["recoveries"] == [] and statistics()["seconds"]["compute"] >= 60


@pytest.mark.parametrize("workers", ["", "--workers 3"])
def test_the_same_command_resumes_after_the_coordinator_is_killed(start, long_run, workers):
    line, expected = long_run
    killed_after_two_checkpoints(start, line)
    run(f"{line} {SAVING} {workers}")
    assert Path("out.csv").read_bytes() == expected
    assert statistics()["resumed_from"] >= 40 and statistics()["partitions"] == 4
    assert os.listdir("saved") == []


@pytest.mark.parametrize("workers", ["", "--workers 2"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(start, long_run, workers):
    line, expected = long_run
    killed_after_two_checkpoints(start, line)
    *_, before, latest = (manifest.read_text() for manifest in manifests())
    own = [path for path in Path("saved").iterdir() if path.name in latest and path.name not in before]
    damaged = max(own, key=lambda path: path.stat().st_size)
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    running = start(f"{line} {SAVING} {workers}")
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected
    assert "damaged" in running.said() and f'"supersteps":{statistics()["resumed_from"]},' in before


def test_a_checkpoint_of_another_job_or_a_live_run_is_refused(start, long_run):
    line, _ = long_run
    running = after_a_checkpoint(start, f"{line} {SAVING} --workers 2")
    running.process.send_signal(signal.SIGSTOP)
    assert "another run is using" in refusal(f"{line} {SAVING}")
    running.process.kill()
    running.process.wait()
    kept = manifests()
    assert "other parameters" in refusal(f"{line} {SAVING} --damping 0.5")
    assert "another program" in refusal(f"components edges.csv {SAVING}")
    with open("edges.csv", "a") as edges:
        edges.write("1,2,3\n")
    assert "another input" in refusal(f"{line} {SAVING}")
    assert manifests() == kept


def test_input_that_has_changed_is_not_read_again(start, long_run):
    running = start(f"{long_run[0]} --workers 2")
    until(lambda: "cut into" in running.said())
    write_graph("edges.csv", 10, 10)
    running.workers(2)[0].kill()
    assert "edges.csv has changed" in running.fails()
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("options", ["", "--checkpoint saved --checkpoint-every 1"])
def test_a_fault_that_repeats_ends_the_run_with_its_cause(options):
    Path("edges.csv").write_text("1,2\n")
    last = refusal(f"example:faulty edges.csv --fault abort --workers 2 {options}").splitlines()[-1]
    assert "SIGABRT" in last and "giving up" in last


def test_a_full_checkpoint_disk_costs_only_the_checkpoints(start, long_run):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small disk needs a mount namespace")
    line, expected = long_run
    Path("saved").mkdir()
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=200k none saved && exec "$@"', "sh"]
    running = start(f"{line} {SAVING} --workers 2", prefix=small_disk)
    until(lambda: "No space left" in running.said())
    worker = running.workers(2)[0]
    worker.kill()
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected and is_gone(worker)
    assert statistics()["checkpoints"] == 0 and statistics()["recoveries"][0]["recomputed_partitions"] == 2


def test_the_interval_follows_the_time_to_failure(long_run):
    counts = []
    for mttf in ("1s", "1000h"):
        run(f"{long_run[0]} --workers 2 --checkpoint saved --mttf {mttf}")
        counts.append(statistics()["checkpoints"])
    assert counts[0] > counts[1] == 0


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/formats").iterdir()), ids=lambda folder: folder.name)
def test_a_checkpoint_of_each_version_resumes(folder):
    shutil.copytree(folder, "saved")
    line, edges = Path("saved/command").read_text(), Path("saved/edges.csv").read_bytes()
    assert run(f"{line} --checkpoint saved --stats stats.json", input=edges) == run(line, input=edges)
    assert statistics()["resumed_from"] > 0
