"""Programs in Python: against the built-ins, on every cut, and through losses."""

import math
import os
import random
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import polars as pl
import pregolya
import pytest
from pregolya import Graph
from programs import Distances, Labels, PageRank, PlainPageRank, RandomWalks, dying
from support import PATIENCE, write_graph

WAYS = [{"threads": 1}, {"partitions": 5, "policy": "hash"}, {"workers": 2}]


@pytest.fixture
def edges():
    write_graph("e.csv", 300, 900, name=lambda vertex: f"v{vertex}")
    return pl.concat([pl.read_csv("e.csv"), pl.DataFrame({"src": ["v1"], "dst": ["sink"], "weight": [1]})])


def variant(base, **changes):
    return type(base.__name__, (base,), changes)()


def test_programs_agree_with_the_built_ins_and_have_one_answer(edges):
    graphs = [Graph(edges, **way) for way in WAYS]
    ranks, weighted = (graphs[0].pagerank(iterations=20, weight=weight).to_dict() for weight in (None, "weight"))
    for program, expected in [
        (PageRank(), ranks),
        (variant(PageRank, most_send=False, combiner=pregolya.Sum()), ranks),
        (variant(PageRank, along="times", combiner=pregolya.Sum(bound=3)), weighted),
        (variant(PageRank, along="times", combiner=pregolya.Sum()), weighted),
        (PlainPageRank(), ranks),
        (Distances("v3"), graphs[0].sssp("v3").to_dict()),
    ]:
        first, *others = (graph.run(program).to_dict() for graph in graphs)
        near = {vertex: value and pytest.approx(value, rel=1e-9) for vertex, value in expected.items()}
        assert first == near and others == [first, first]
    assert Graph(edges, partitions=4, policy="cvc").run(PageRank()).to_dict() == graphs[0].run(PageRank()).to_dict()


def test_many_batches_and_columns_of_vertices():
    ends = np.random.default_rng(1).integers(0, 100_000, (60_000, 2), np.int32)
    for way in WAYS:
        graph = Graph(ends, directed=False, **way)
        assert graph.run(Labels()).to_arrow() == graph.components().to_arrow()


@pytest.mark.parametrize("rule", [pregolya.Sum, pregolya.Min, pregolya.Max])
@pytest.mark.parametrize("kind", [int, float])
def test_every_rule_combines_and_aggregates(rule, kind):
    draw = random.Random(1)
    terms = np.array([kind(draw.uniform(-1, 1) * 10 ** draw.randrange(9)) for _ in range(50)])
    expected = {pregolya.Sum: math.fsum, pregolya.Min: min, pregolya.Max: max}[rule](terms)

    class Gather(pregolya.BatchProgram):
        columns = {"message": kind, "total": kind, "_hidden": bool}
        combiner = rule(kind)
        aggregators = {"all": rule(kind)}

        def compute(self, v):
            v["message"], v["total"] = v.message, v.aggregated["all"]
            v.aggregate("all", terms[v.index])
            v.broadcast(terms[v.index], where=v.superstep == 0)
            v.vote_to_halt()

    rows = Graph([(vertex, 0) for vertex in range(50)], partitions=3).run(Gather()).to_dict()
    assert rows[0] == pytest.approx({"message": expected, "total": expected}, rel=1e-15)
    assert rows[1]["message"] == rule(kind).identity


def test_a_plain_program_sends_any_value_to_any_vertex():
    ring = [(vertex, (vertex + step) % 30) for vertex in range(30) for step in (1, 7)]
    first, *others = (Graph(ring, **way).run(RandomWalks()).to_dict() for way in WAYS)
    assert others == [first, first]
    assert all(row["visitors"].startswith(f"[[{vertex}, ") for vertex, row in first.items())
    assert sum(row["seen"] for row in first.values()) == 30 * 1111


@pytest.mark.parametrize("base", [pregolya.BatchProgram, pregolya.VertexProgram])
@pytest.mark.parametrize("way", WAYS)
def test_an_exception_keeps_its_type_and_traceback(base, way):
    class Wrong(LookupError):
        pass

    class Faulty(base):
        def compute(self, *_):
            raise Wrong("on purpose")

    graph = Graph([(1, 2)], **way)
    with pytest.raises(Wrong, match="on purpose") as raised:
        graph.run(Faulty())
    assert 'in compute\n    raise Wrong("on purpose")' in "".join(traceback.format_exception(raised.value))
    assert graph.components().to_dict() == {1: 1, 2: 1}


@pytest.mark.parametrize("way", WAYS)
def test_a_run_sees_globals_and_classes_as_they_are_now(way, monkeypatch):
    class Shows(pregolya.VertexProgram):
        def compute(self, vertex, _):
            vertex.value = PATIENCE
            vertex.vote_to_halt()

    graph = Graph([(1, 1)], **way)
    for number in (1, 2):
        monkeypatch.setitem(globals(), "PATIENCE", number)
        monkeypatch.setattr(
            PageRank, "master", lambda self, master, last=number: master.superstep == last and master.stop()
        )
        assert (graph.run(Shows()).to_dict(), graph.run(PageRank()).stats["supersteps"]) == ({1: number}, number + 1)


def test_strings_that_spell_integers_stay_strings():
    class Plain(pregolya.VertexProgram):
        def compute(self, vertex, _):
            vertex.value = [vertex.id, *(edge.target for edge in vertex.edges)]
            vertex.vote_to_halt()

    class Arrays(pregolya.BatchProgram):
        def compute(self, v):
            v["value"] = v.id == "7"
            v.vote_to_halt()

    graph = Graph([("7", "8")])
    assert graph.run(Plain()).to_dict()["7"] == '["7", "8"]' and graph.run(Arrays()).to_dict() == {"7": 1, "8": 0}


def test_a_master_step_that_changes_its_program_is_refused():
    with pytest.raises(AttributeError, match="master.shared"):
        Graph([(1, 2)]).run(variant(PageRank, master=lambda self, _: setattr(self, "steps", 1)))


STUCK = """
import os, signal, threading, time, pregolya
class Stuck(pregolya.VertexProgram):
    def compute(self, vertex, _):
        while True:
            time.sleep(0.01)
graph = pregolya.Graph([(1, 2)], **{way})
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    graph.run(Stuck())
except KeyboardInterrupt:
    print(graph.components().to_dict())
"""


@pytest.mark.parametrize("way", [{}, {"workers": 2}])
def test_an_interrupt_frees_a_graph_from_a_stuck_program(way):
    done = subprocess.run([sys.executable, "-c", STUCK.format(way=way)], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "{1: 1, 2: 1}\n"), done.stderr


def test_a_checkpoint_knows_a_program_with_sets_in_any_process():
    script = """
import pregolya, pregolya._shipping
SEEDS = set("abcdefgh")
class Seeded(pregolya.VertexProgram):
    def compute(self, vertex, _):
        vertex.value = vertex.id in SEEDS or vertex.id in {"x", "y", "z"}
print(pregolya._shipping.pack(Seeded())[1])
"""

    def identity(script, seed):
        return subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})

    assert identity(script, "1") == identity(script, "2") != identity(script.replace("gh", "gi"), "1")


def test_mistakes_in_a_program_are_refused():
    graph = Graph([(1, 2), (2, 1)])
    for program, raised, words in [
        (PageRank, TypeError, "an instance"),
        (variant(PageRank, combiner=pregolya.Sum(bound=1e-3)), pregolya.Error, "past its bound"),
        (variant(PageRank, combiner=pregolya.Sum(int)), TypeError, "float64"),
        (variant(PageRank, along="times"), pregolya.InputError, "weight"),
        (variant(PageRank, columns={}), KeyError, "rank"),
        (variant(PageRank, master=lambda self, master: 1 / 0), ZeroDivisionError, "division"),
        (variant(PlainPageRank, compute=lambda self, v, _: v.send(9, 0)), pregolya.Error, "9"),
    ]:
        with pytest.raises(raised, match=words):
            graph.run(program)


@pytest.mark.parametrize("base", [PageRank, PlainPageRank])
@pytest.mark.parametrize("every", [None, 5, 1000])
def test_a_killed_worker_changes_nothing(edges, base, every, tmp_path):
    saving = {"checkpoint": "saved", "checkpoint_every": every} if every else {}
    graph, expected = Graph(edges, workers=2, **saving), Graph(edges).run(base()).to_dict()
    result = graph.run(dying(base, str(tmp_path / "fuse")))
    assert result.to_dict() == expected
    assert result.stats["recoveries"][-1]["recomputed_partitions"] == (2 if every == 5 else 4)
    assert graph.run(base()).stats["recoveries"] == [] and not list(tmp_path.glob("saved/*"))


def test_a_script_that_was_killed_resumes_past_its_finished_runs(edges):
    Path("script.py").write_text(
        f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
        "import polars, pregolya, programs\n"
        "graph = pregolya.Graph(polars.read_csv('e.csv'), checkpoint='saved', checkpoint_every=5)\n"
        "graph.components()\n"
        "result = graph.run(programs.dying(programs.PageRank, 'fuse'))\n"
        "assert result.to_dict() == pregolya.Graph('e.csv').run(programs.PageRank()).to_dict()\n"
        "print(result.stats['resumed_from'])\n"
    )
    first, second = (subprocess.run([sys.executable, "script.py"], capture_output=True, timeout=PATIENCE) for _ in "12")
    assert first.returncode == -9 and second.stdout in (b"5\n", b"10\n"), second.stderr.decode()
