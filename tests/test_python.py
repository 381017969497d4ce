"""The Python package: what goes in and comes out, and that it does as the command line does."""

import inspect
import io
import logging
import multiprocessing
import os
import re
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pregolya
import psutil
import pyarrow as pa
import pytest
from pregolya import Graph, options
from scipy import sparse
from support import run, until, write_graph

CALLS = {
    "pagerank": {"source": [3, 5], "damping": 0.5, "weight": "weight"},
    "bfs": {"source": 3, "predecessor": True, "reverse": True},
    "sssp": {"source": 3, "target": 7},
    "components": {"threshold": [2, 8], "sizes": True},
    "scc": {"top": 3},
    "triangles": {},
    "lcc": {},
    "kcore": {},
    "cdlp": {"iterations": 3},
    "leiden": {"seed": 4},
    "betweenness": {"samples": 9},
    "partition": {"partitions": 3, "policy": "fennel"},
}
COLUMNS = {"src": [0, 1, 3], "dst": [1, 2, 3], "weight": [1.5, 2.0, 1.0]}
INPUTS = {
    "dictionary": lambda: COLUMNS,
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[7, 8, 9]).assign(odd=[object(), 1, "x"]),
    "pandas index": lambda: pd.DataFrame(COLUMNS).set_index(["src", "dst"]),
    "stream": lambda: pa.table(COLUMNS).to_reader(2),
    "duckdb": lambda: duckdb.from_arrow(pa.table(COLUMNS)),
    "array": lambda: np.array(list(COLUMNS.values())).T,
    "arrays": lambda: tuple(map(np.array, COLUMNS.values())),
    "tuples": lambda: list(zip(*COLUMNS.values(), strict=True)),
    "sparse": lambda: sparse.coo_array((COLUMNS["weight"], (COLUMNS["src"], COLUMNS["dst"]))),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input_gives_the_same_graph(kind):
    assert Graph(INPUTS[kind]()).sssp(0).to_dict() == {0: 0, 1: 1.5, 2: 3.5, 3: None}


@pytest.mark.parametrize("way", [{}, {"workers": 2}])
def test_every_method_gives_the_bytes_of_its_command(way):
    write_graph("e.csv", 500, 3000)
    with Graph(pl.read_csv("e.csv"), **way) as graph:
        for name, call in CALLS.items():
            getattr(graph, name)(**call).write("out.csv")
            assert Path("out.csv").read_bytes() == run(f"{name} e.csv {' '.join(options.words(call))}"), name
        graph.prepare("e.pgl")
        assert Graph("e.pgl").info() == graph.info()


@pytest.mark.parametrize("name", CALLS)
def test_methods_have_the_names_and_defaults_of_the_command_line(name):
    told = run(f"{name} -h").decode()
    offered = {
        flag.replace("-", "_"): rest
        for flag, rest in re.findall(
            r"--([a-z-]+)((?:(?!\n +-).)*)", told.partition("Options:")[2].partition("Examples:")[0], re.S
        )
    }
    parameters = inspect.signature(getattr(Graph, name)).parameters
    for parameter in list(parameters.values())[1:-1]:
        default = re.search(r"\[default:\s+([^\]]+)\]", offered[parameter.name])
        if parameter.default not in (None, False, inspect.Parameter.empty) or default and name != "partition":
            assert parameter.default == type(parameter.default)(default[1]), parameter
    general = {*options.GraphOptions.__annotations__, *options.RunOptions.__annotations__, "src", "dst", "vertices"}
    assert offered.keys() - general - parameters.keys() <= {
        "help",
        "undirected",
        "stats",
        "lines",
        "compare",
        "edges_out",
    }


def test_ids_keep_their_type_through_every_conversion():
    edges = pl.DataFrame({"from": ["10", "9"], "to": ["9", "7"]})
    for kind in (pl.String, pl.Int16, pl.UInt64):
        result = Graph(edges.cast(kind)).bfs(9, predecessor=True)
        assert result.to_polars().schema == {"id": kind, "distance": pl.Int64, "predecessor": kind}
    assert result.to_pandas()["predecessor"].tolist() == [9, pd.NA, pd.NA]
    assert duckdb.sql("select max(distance) from result").fetchall() == [(1,)]
    ids = [uuid.UUID(int=number) for number in (1, 2)]
    assert Graph([tuple(ids)]).bfs(ids[0]).to_dict() == {ids[0]: 0, ids[1]: 1}
    assert Graph({"a": ["-x"], "b": ["--top"]}).bfs("-x").to_dict() == {"--top": 1, "-x": 0}
    assert len(Graph([]).pagerank()) == 0


def test_vertices_matrices_and_their_direction():
    people = pd.DataFrame({"id": [1, 2, 3], "name": ["<b>", "y", None]})
    result = Graph([(1, 2)], people).components(keep="name")
    assert result.to_dict()[3] == {"component": 3, "name": None}
    assert "&lt;b&gt;" in result._repr_html_() and "3 rows" in repr(result)
    for matrix in ([[0, 2, 0], [2, 1, 0], [0, 0, 0]], [[0, 0, 0], [2, 1, 0], [0, 0, 0]]):
        graph = Graph(sparse.csr_array(matrix), directed=False)
        assert (graph.edge_count, graph.sssp(0).to_dict()) == (2, {0: 0, 1: 2, 2: None})
    with pytest.raises(ValueError, match="not undirected"):
        Graph(sparse.csr_array([[0, 1], [2, 0]]), directed=False)
    assert Graph(sparse.csr_array([[0, 1]]), bipartite=True).bfs("left:0").to_dict() == {
        "left:0": 0,
        "right:0": None,
        "right:1": 1,
    }


def test_errors_are_ordinary_exceptions_and_leave_the_graph_usable():
    graph = Graph({"src": [1], "dst": [2], "weight": [-1]})
    for call, raised, words in [
        (lambda: Graph("absent.csv"), FileNotFoundError, "absent.csv"),
        (lambda: Graph({"src": [1, None], "dst": [2, 3]}), ValueError, "row 2: an id is empty"),
        (lambda: Graph(7), TypeError, "not this int"),
        (lambda: Graph([(1, 2)], threads=0), pregolya.InputError, "--threads"),
        (lambda: graph.sssp(1), pregolya.InputError, "row 1: expected a finite weight"),
        (lambda: graph.pagerank(source=[]), pregolya.InputError, "empty"),
        (lambda: graph.bfs(9), pregolya.InputError, '"9" is not a vertex'),
        (lambda: graph.pagerank(damping="high"), pregolya.InputError, "--damping"),
        (lambda: graph.pagerank(dampning=1), TypeError, "dampning"),
    ]:
        with pytest.raises(raised, match=words):
            call()
    assert graph.bfs(1).to_dict() == {1: 0, 2: 1}


@pytest.mark.parametrize("way", [{}, {"workers": 2}])
def test_a_second_run_reads_no_input_and_workers_end_with_their_graph(way, caplog):
    caplog.set_level(logging.INFO, "pregolya")
    write_graph("e.csv", 100, 400)
    expected, others = run("sssp e.csv --source 1"), psutil.Process().children()
    with Graph("e.csv", **way) as graph:
        os.remove("e.csv")
        with ThreadPoolExecutor(3) as threads:
            assert {
                len(result) for result in threads.map(lambda name: getattr(graph, name)(), ["pagerank", "scc", "lcc"])
            } == {100}
        assert graph.sssp(1).to_polars().equals(pl.read_csv(io.BytesIO(expected)))
    assert sum(line.startswith("read ") for line in caplog.messages) == 1
    until(lambda: psutil.Process().children() == others)


def test_containers_mean_one_thing_or_are_refused():
    rows = [(1, 2), (3, 4), (5, 6), (7, 2**64 - 1)]
    for edges in (tuple(zip(*rows, strict=True)), [list(row) for row in rows], nx.Graph(rows).edges):
        assert Graph(edges).components().to_dict() == {end: row[0] for row in rows for end in row}
    for edges in (((1, 3, 5), (2, 4, 6)), [[1, 3], [2, 4]], [(1, 2), (2, 3, 5.0)], {0: [1, 2], 1: [0, 2]}):
        with pytest.raises((ValueError, TypeError), match="edges"):
            Graph(edges)
    with pytest.raises(ValueError, match='index "a"'):
        Graph(pd.DataFrame({"a": [1], "b": [2], "c": [3]}).set_index("a"))
    with pytest.raises(ValueError, match="dictionary"):
        Graph(rows).pagerank(source={1: 0.9, 3: 0.1})


def test_a_graph_does_not_follow_changes_to_its_input():
    targets = np.array([2, 3])
    frames = [kind({"src": [1, 2], "dst": [2, 3]}) for kind in (pd.DataFrame, pl.DataFrame)]
    graphs = [Graph(edges) for edges in [(np.array([1, 2]), targets), *frames]]
    targets[0] = frames[0].loc[0, "dst"] = frames[1][0, "dst"] = 3
    assert [graph.bfs(1, partitions=2).to_dict() for graph in graphs] == [{1: 0, 2: 1, 3: 2}] * 3


def test_a_graph_that_has_its_edges_at_both_ends_serves_every_program():
    ends = np.random.default_rng(1).integers(0, 300, (900, 3))
    vertices = {"id": np.arange(300), "name": np.arange(300)}
    whole, cut = Graph(ends, vertices), Graph(ends, vertices, partitions=3)
    for method in (Graph.pagerank, Graph.components, Graph.scc, Graph.cdlp, Graph.sssp):
        # Keeping a column loads the graph again, for the needs of that algorithm.
        cut.close()
        cut.kcore(keep="name")
        settings = {Graph.cdlp: {"iterations": 3}, Graph.sssp: {"source": 1}}.get(method, {})
        assert method(cut, **settings).to_arrow() == method(whole, **settings).to_arrow()


@pytest.mark.parametrize("way", [{}, {"workers": 2}])
def test_a_forked_process_leaves_the_workers_to_its_parent(way):
    with Graph([(1, 2)], **way) as graph:
        child = multiprocessing.get_context("fork").Process(target=graph.close)
        child.start()
        child.join()
        assert child.exitcode == 0 and graph.scc().stats["recoveries"] == []


def test_weights_that_are_not_used_drop_no_row_and_are_not_lost():
    assert Graph([(1, 2, -1.0), (2, 3, 1.0)], drop_bad_rows=True).components().to_dict() == {1: 1, 2: 1, 3: 1}
    graph = Graph([(1, 2, 5.0)], {"id": [1, 2], "name": ["a", "b"]})
    graph.components(keep="name")
    graph.prepare("g.pgl")
    assert Graph("g.pgl").sssp(1).to_dict() == {1: 0, 2: 5}


@pytest.mark.parametrize("way", [{}, {"workers": 2}])
def test_an_interrupt_stops_a_run_that_would_never_end(way):
    with Graph([(1, 2), (2, 1)], **way) as graph:
        # The timer can fire only if the run has let go of the interpreter's lock.
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            graph.pagerank(iterations=10**15)
        assert graph.pagerank().to_dict() == pytest.approx({1: 0.5, 2: 0.5})


def test_progress_in_a_notebook_is_one_bar_that_goes_away(monkeypatch):
    import IPython.display
    from pregolya import _listener

    shown = []
    handle = type("Handle", (), {"update": lambda self, content, raw: shown.append(content)})()
    monkeypatch.setattr(_listener, "_in_notebook", lambda: True)
    monkeypatch.setattr(_listener, "QUIET_SECONDS", 0)
    monkeypatch.setattr(IPython.display, "display", lambda content, **_: shown.append(content) or handle)

    class Slow(pregolya.VertexProgram):
        def compute(self, vertex, messages):
            time.sleep(0.3)
            vertex.vote_to_halt()

    Graph([(1, 2)]).run(Slow())
    assert (
        "<progress" in shown[-2]["text/html"] and "computing" in shown[-2]["text/plain"] and not shown[-1]["text/html"]
    )


@pytest.mark.parametrize("way", [{}, {"workers": 2}])
def test_a_file_that_has_changed_is_not_read_into_a_loaded_graph(way):
    Path("e.csv").write_text("src,dst\na,b\n")
    Path("v.csv").write_text("id,name\na,Ann\nb,Bo\nc,Cy\n")
    graph = Graph("e.csv", "v.csv", **way)
    Path("e.csv").write_text("src,dst\na,b\nb,c\n")
    for reads_again in [{"keep": "name"}, {"partitions": 3}]:
        with pytest.raises(pregolya.Error, match=r"e\.csv again, and it has changed"):
            graph.components(**reads_again)
    assert graph.components().to_dict() == {"a": "a", "b": "a", "c": "c"}
