"""Runs on a Ray cluster of three nodes, from S3 to S3. Both are started here, and talk on loopback alone."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import polars
import pytest
from pregolya import Graph
from programs import PageRank, dying
from support import refusal, run, statistics, until, write_graph


@pytest.fixture(scope="module")
def environment():
    """Keeps Ray and the storage clients from asking any other host for anything."""
    home = tempfile.mkdtemp(prefix="ray", dir="/tmp")
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name.startswith("AWS_") or name == "RAY_ADDRESS":
                patch.delenv(name)
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "PREGOLYA_PYTHON": sys.executable,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        from moto.server import ThreadedMotoServer

        server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
        server.start()
        for name in ("AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"):
            patch.setenv(name, f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        yield
        server.stop()
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def bucket(environment):
    import boto3

    bucket = boto3.resource("s3").create_bucket(Bucket="graphs")
    yield bucket
    bucket.objects.delete()


@pytest.fixture(scope="module")
def cluster(environment):
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 500 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False, **node})
    for _ in range(2):
        cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def contents(bucket, prefix):
    return {item.key: item.get()["Body"].read() for item in bucket.objects.filter(Prefix=prefix)}


def test_files_folders_and_prepared_graphs_live_in_a_bucket(bucket):
    write_graph("edges.csv", 200_000, 900_000)
    bucket.upload_file("edges.csv", "in/my-edges%.csv")
    expected = run("sssp edges.csv --source 1")
    run("prepare s3://graphs/in/my-edges%.csv --workers 2 -o s3://graphs/graph.pgl")
    run("sssp s3://graphs/graph.pgl --source 1 --workers 2 -o s3://graphs/out.csv")
    assert contents(bucket, "out") == {"out.csv": expected}
    for partitions in (3, 2):
        run(f"sssp s3://graphs/graph.pgl --source 1 --partitions {partitions} -o s3://graphs/parts/")
    assert list(contents(bucket, "parts")) == ["parts/_SUCCESS", "parts/part-00000.csv", "parts/part-00001.csv"]
    assert "s3://graphs/absent.csv" in refusal("components s3://graphs/absent.csv")
    assert "s3://absent/out.csv" in refusal("components edges.csv -o s3://absent/out.csv")
    assert not list(bucket.multipart_uploads.all())


def test_a_program_of_ones_own_runs_on_ray_from_s3_to_s3(bucket, cluster):
    write_graph("edges.csv", 2000, 9000)
    bucket.upload_file("edges.csv", "edges.csv")
    run(f"example:routes s3://graphs/edges.csv --source 1 --workers 3 --ray {cluster.address} -o s3://graphs/out/")
    rows = [row for part in contents(bucket, "out/part-").values() for row in part.splitlines()[1:]]
    assert rows == run("example:routes edges.csv --source 1").splitlines()[1:]


def test_too_few_resources_get_a_message(cluster):
    Path("edges.csv").write_text("1,2\n")
    said = refusal(f"components edges.csv --workers 4 --ray {cluster.address} --join-timeout 15s")
    assert "of 4 workers" in said and "Ray's CPUs" in said


def test_a_checkpoint_in_a_bucket_is_locked_and_resumed(bucket, start, long_run):
    line, expected = long_run
    saving = "--checkpoint s3://graphs/saved --checkpoint-every 20"
    endless = start("pagerank edges.csv --iterations 1000000000 --checkpoint s3://graphs/saved")
    until(lambda: "read " in endless.said())
    assert "another run is using" in refusal(f"{line} {saving}")
    endless.process.terminate()
    endless.process.wait()
    running = start(f"{line} {saving} --workers 2")
    until(lambda: any(item.key.endswith(".json") for item in bucket.objects.all()))
    running.process.kill()
    run(f"{line} {saving}")
    assert Path("out.csv").read_bytes() == expected and statistics()["resumed_from"] >= 20
    assert contents(bucket, "saved") == {}


def test_a_run_survives_the_removal_of_a_node(bucket, cluster, start, long_run):
    line, expected = long_run
    saving = "--checkpoint s3://graphs/saved --checkpoint-every 50"
    running = start(f"{line} {saving} --workers 3 --ray {cluster.address}")
    until(lambda: any(item.key.endswith(".json") for item in bucket.objects.all()))
    cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected
    assert [recovery["recomputed_partitions"] for recovery in statistics()["recoveries"]] == [2]


def test_folders_and_globs_of_parquet_are_read_from_a_bucket(bucket):
    write_graph("edges.csv", 2000, 9000)
    expected = run("components edges.csv")
    run("components edges.csv --partitions 3 -o s3://graphs/labels.parquet/")
    for edges in ("labels.parquet", "labels.parquet/ --workers 2", "lab*/part-*.parquet"):
        assert run(f"components s3://graphs/{edges}") == expected


def test_a_frame_and_a_python_program_go_to_ray_and_survive_a_killed_worker(bucket, cluster, tmp_path):
    write_graph("edges.csv", 2000, 9000)
    saving = {"checkpoint": "s3://graphs/saved", "checkpoint_every": 5}
    with Graph(polars.read_csv("edges.csv"), workers=2, ray=cluster.address, **saving) as graph:
        assert graph.leiden().to_dict() == Graph("edges.csv").leiden().to_dict()
        result = graph.run(dying(PageRank, str(tmp_path / "fuse")))
    assert result.to_dict() == Graph("edges.csv").run(PageRank()).to_dict() and result.stats["recoveries"]
    assert contents(bucket, "saved") == {}
