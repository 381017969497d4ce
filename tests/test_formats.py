"""Files as PyArrow, Polars, pandas and DuckDB write them, and results as those read them."""

import datetime
import decimal
import json
import math
import uuid
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import attempt, refusal, run, statistics, write_graph

UUIDS = [uuid.UUID(int=number << 100) for number in (1, 2, 3)]
ID_COLUMNS = {
    "int8": (pa.array([-3, 2, 10], pa.int8()), None),
    "uint32": (pa.array([1, 2, 2**32 - 1], pa.uint32()), None),
    "uint64": (pa.array([1, 2, 2**64 - 1], pa.uint64()), None),
    "digits": (pa.array(["1", "2", "10"]), None),
    "uuid": (pa.array([id.bytes for id in UUIDS], pa.uuid()), None),
    "large": (pa.array(["a", "b", "é"], pa.large_string()), pa.string()),
    "dictionary": (pa.array(["a", "b", "c"]).dictionary_encode(), pa.string()),
    "decimal": (pa.array(map(decimal.Decimal, (1, 2, 10)), pa.decimal128(38, 0)), pa.int64()),
}


def write_ipc(table, path, new=pa.ipc.new_file, compression=None, rows=None):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, rows)


@pytest.mark.parametrize("kind", ID_COLUMNS)
def test_ids_keep_their_type(kind):
    ids, plain = ID_COLUMNS[kind]
    edges = pa.table({"note": [[1], [2]], "To": ids.take([1, 2]), "From": ids.take([0, 1])})
    pq.write_table(edges, "e.parquet")
    write_ipc(edges, "e.arrow")
    run("prepare e.parquet -o e.pgl")
    expected = ids.cast(plain) if plain else ids
    for source in ("e.parquet", "e.arrow --workers 2", "e.pgl"):
        run(f"components {source} -o out.parquet")
        run(f"components {source} -o out.arrow")
        for result in (pq.read_table("out.parquet"), pa.ipc.open_file("out.arrow").read_all()):
            assert result.equals(pa.table({"id": expected, "component": expected.take([0, 0, 0])}))
    first = json.loads(run("components e.parquet --output-format jsonl").splitlines()[0])["id"]
    assert first == (str(UUIDS[0]) if kind == "uuid" else expected[0].as_py())


def test_every_writer_of_a_format_gives_the_same_result_alone_and_on_workers():
    write_graph("e.csv", 3000, 20_000, name=lambda vertex: f"user {vertex}")
    frame, line = pl.read_csv("e.csv"), "pagerank {} --weight weight --iterations 5"
    table, codes = frame.to_arrow(), frame.with_columns(pl.col("src", "dst").cast(pl.Categorical))
    for codec in ("snappy", "gzip", "brotli", "lz4", "zstd"):
        pq.write_table(table, f"{codec}.parquet", compression=codec, row_group_size=3000)
    pq.write_to_dataset(table.append_column("day", table["weight"]), "hive", partition_cols=["day"])
    write_ipc(table, "lz4.feather", compression="lz4", rows=3000)
    write_ipc(codes.to_arrow(), "stream.arrows", pa.ipc.new_stream, "zstd", 3000)
    codes.write_ipc("polars.arrow")
    codes.write_parquet("polars.parquet")
    frame.write_ndjson("polars.ndjson")
    frame.to_pandas().set_index(-pd.Series(range(20_000))).to_parquet("pandas.parquet")
    frame.to_pandas().to_json("pandas.json", orient="records", lines=True)
    frame.to_pandas().to_csv("pandas.csv.gz")
    duckdb.sql("copy frame to 'duck.parquet'")
    duckdb.sql("copy frame to 'duck.csv.zst'")
    expected = run(line.format("e.csv"))
    for path in Path().iterdir():
        assert run(line.format(path)) == expected, path
        assert run(line.format(path) + " --workers 3") == expected, path
    for workers in ("", "--workers 2"):
        assert run(line.format("-") + f" {workers}", input=Path("duck.parquet").read_bytes()) == expected


def test_results_keep_every_digit_and_their_gaps():
    Path("e.csv").write_text("src,dst,weight\n1,2,0.1\n2,3,0.2\n3,4,1e308\n4,5,1e308\n6,1,1\n")
    distances = [0.0, 0.1, 0.1 + 0.2, 1e308, math.inf, None]
    readers = {"csv": pl.read_csv, "csv.zst": pl.read_csv, "parquet": pl.read_parquet, "arrow": pl.read_ipc}
    for extension, read in readers.items():
        run(f"sssp e.csv --source 1 -o out.{extension}")
        assert read(f"out.{extension}")["distance"].to_list() == distances
    rows = map(json.loads, run("sssp e.csv --source 1 --output-format jsonl").splitlines())
    assert [row["distance"] and float(row["distance"]) for row in rows] == distances
    run("sssp e.csv --source 1 --workers 2 -o parts.parquet/")
    assert pq.read_table("parts.parquet")["distance"].to_pylist() == distances
    assert run("sssp e.csv --source 5 --output-format graphalytics").endswith(b"4 Infinity\n5 0.0\n6 Infinity\n")
    assert run("bfs e.csv --source 5 --output-format graphalytics").endswith(b"5 0\n6 9223372036854775807\n")


def test_typed_files_are_refused_by_row_or_column():
    pq.write_table(
        pa.table({"src": [1, 2, None], "dst": [2, 3, 4], "cost": [1, -1.5, 1]}), "e.parquet", row_group_size=2
    )
    assert "e.parquet: row 3: an id is empty" in refusal("components e.parquet")
    assert "row 2: expected a finite weight" in refusal("sssp e.parquet --source 1")
    assert b"dropping 2 bad rows" in attempt("sssp e.parquet --source 1 --drop-bad-rows").stderr
    pq.write_table(pa.table({"src": [1.0], "dst": [2.0]}), "floats.parquet")
    assert '"src" is Float64' in refusal("components floats.parquet")
    Path("cut.parquet").write_bytes(Path("e.parquet").read_bytes()[:-5])
    assert "cut.parquet: this is damaged" in refusal("components cut.parquet")


def test_columns_of_a_typed_vertex_table_are_carried_along():
    pq.write_table(pa.table({"born": [datetime.date(1990, 5, 1), None], "id": [1, 2]}), "v.parquet")
    Path("e.csv").write_text("1,3\n")
    done = attempt("components e.csv --vertices v.parquet --keep born --unlisted add")
    assert done.stdout == b"id,component,born\n1,1,1990-05-01\n2,2,\n3,1,\n"
    assert b"adding 1 unlisted endpoint:" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_other_encodings_are_read_when_they_are_named(encoding):
    Path("e.csv").write_text("from\tto\r\nZoë\tJosé\r\n", encoding)
    assert "--encoding" in refusal("components e.csv")
    assert run(f"components e.csv --encoding {encoding}").decode() == "id,component\nJosé,José\nZoë,José\n"


def test_damage_that_only_a_checksum_or_a_decoder_sees_is_refused():
    pq.write_table(pa.table({"src": [77777], "dst": [2]}), "e.parquet", compression="none", write_page_checksum=True)
    Path("e.parquet").write_bytes(Path("e.parquet").read_bytes().replace((77777).to_bytes(3, "little"), b"abc", 1))
    assert "damaged" in refusal("components e.parquet")
    Path("e.csv").write_bytes(b"src,dst\na\xff,b\n")
    assert "e.csv:2: this line is not in the encoding" in refusal("components e.csv --encoding shift_jis")


def test_an_index_of_pandas_is_asked_about_and_single_floats_meet_their_threshold():
    pairs = pd.DataFrame({"a": [1, 2, 3], "b": [2, 3, 4], "weight": pd.array([0.9, 0.7, 0.5], "float32")})
    pairs.set_index(["a", "b"]).to_parquet("e.parquet")
    assert 'index "a"' in refusal("components e.parquet")
    rows = run("components e.parquet --src a --dst b --threshold 0.9,0.7,0.500000001").split()[1:]
    assert rows == [b"1,1,1,1", b"2,1,1,1", b"3,3,1,1", b"4,4,4,4"]
    counts = json.loads(run("info e.parquet --src a --dst b --stats -"))
    assert counts["out_degrees"] == {
        "histogram": [1, 3],
        "most": 1,
    }


def test_a_result_is_never_written_among_its_inputs():
    Path("parts").mkdir()
    Path("parts/a.csv").write_text("1,2\n")
    Path("parts/b.csv").write_text("2,3\n")
    for edges in ("parts", "./parts/*.csv"):
        assert run(f"components {edges}").endswith(b"3,1\n")
        assert "overlaps" in refusal(f"components {edges} -o parts/c.csv")
    assert "in quotes" in refusal("components parts/a.csv parts/b.csv")


@pytest.mark.parametrize("way", ["", "--workers 2 --policy hash"])
def test_info_counts_loops_repeats_and_degrees(way):
    Path("e.csv").write_text("1,2\n2,1\n1,2\n3,3\n3,3\n1,3\n")
    Path("v.csv").write_text("1\n2\n3\n4\n")
    for direction, repeats, degrees in [("", 2, [1, 1, 2]), ("--undirected", 3, [1, 0, 2, 1])]:
        assert b"pagerank" in run(f"info e.csv --vertices v.csv {direction} {way} --stats stats.json")
        told = statistics()
        assert (told["isolated"], told["loops"], told["repeats"]) == (1, 2, repeats)
        assert told["out_degrees"]["histogram"] == degrees


def test_a_graph_larger_than_its_memory_goes_to_disk_or_is_refused(tmp_path):
    edges = pl.select(row=pl.int_range(8_000_000)).select(src=pl.col("row") % 99_991, dst=pl.col("row").hash() % 99_991)
    edges.write_csv("e.csv")
    run("prepare e.csv --undirected --memory 80MB --threads 2 -o e.pgl")
    for algorithm in ("pagerank {} --iterations 3", "bfs {} --source 0", "components {}"):
        assert run(algorithm.format("e.pgl --memory 40MB --threads 2")) == run(algorithm.format("e.csv --undirected"))
    assert "--memory allows; give it more" in refusal("leiden e.pgl --memory 20MB")
    assert "set TMPDIR" in refusal("prepare e.csv --memory 40MB -o f.pgl", env={"TMPDIR": str(tmp_path / "absent")})
    assert not Path("f.pgl").exists()
