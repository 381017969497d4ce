"""The algorithms agree with igraph, with big integers, and with themselves on workers."""

import gzip
import math
import random
from fractions import Fraction
from pathlib import Path

import igraph
import pytest
from support import ROOT, refusal, run, statistics, write_graph

REAL = ROOT.parent / "shared/data/real"


def column(line, kind=float):
    return [kind(row.split(b",")[1]) for row in run(line).splitlines()[1:]]


def least_members(clustering):
    least = {}
    return [least.setdefault(group, vertex) for vertex, group in enumerate(clustering.membership)]


@pytest.mark.parametrize(
    "name", ["facebook_combined.txt.gz", "wiki-Vote.txt.gz", "out.subelj_cora_cora.gz", "rome99.gr"]
)
def test_real_graphs_against_igraph(name):
    if not REAL.exists():
        pytest.skip("the public graphs are not beside the checkout")
    text = gzip.decompress((REAL / name).read_bytes()) if name.endswith(".gz") else (REAL / name).read_bytes()
    rows = [row.removeprefix(b"a ").split()[:2] for row in text.splitlines() if row[:1] not in b"#%cp"]
    rank = {id: place for place, id in enumerate(sorted({int(id) for row in rows for id in row}))}
    edges = [(rank[int(source)], rank[int(target)]) for source, target in rows]
    Path("edges.txt").write_text("".join(f"{source} {target}\n" for source, target in edges))
    directed, multigraph = igraph.Graph(edges, directed=True).simplify(), igraph.Graph(edges)
    simple = multigraph.copy().simplify()

    assert column("scc edges.txt", int) == least_members(directed.connected_components("strong"))
    assert column("kcore edges.txt", int) == simple.coreness()
    shares = simple.transitivity_local_undirected(mode="zero")
    assert column("lcc edges.txt --undirected") == pytest.approx(shares)
    pairs = [degree * (degree - 1) / 2 for degree in simple.degree()]
    assert column("triangles edges.txt", int) == [round(a * b) for a, b in zip(shares, pairs, strict=True)]
    assert column("betweenness edges.txt") == pytest.approx(directed.betweenness(), rel=1e-9)
    communities = column("leiden edges.txt --stats stats.json", int)
    assert statistics()["modularity"] == pytest.approx(multigraph.modularity(communities))
    random.seed(0)
    assert statistics()["modularity"] >= multigraph.community_multilevel().modularity - 0.005


def test_path_counts_past_the_range_of_a_float():
    side = 1200
    across = (f"{at} {at + 1}\n" for at in range(side * side) if (at + 1) % side)
    Path("grid.txt").write_text("".join([*across, *(f"{at} {at + side}\n" for at in range(side * side - side))]))
    values = column("betweenness grid.txt --undirected --samples 1")
    [source] = (divmod(at, side) for at, value in enumerate(values) if value == 0 and 0 < at // side < side - 1)
    corner = [0 if near > side // 2 else side - 1 for near in source]
    rows, columns = (abs(far - near) for far, near in zip(corner, source, strict=True))
    assert math.comb(rows + columns, rows) > 2**1024

    def paths(down, right):
        return math.comb(down + right, down)

    for up, left in [(1, 0), (7, 3), (20, 25)]:
        beyond = [(down, right) for down in range(up + 1) for right in range(left + 1)][1:]
        a, b = rows - up, columns - left
        exact = sum(Fraction(paths(a, b) * paths(down, right), paths(a + down, b + right)) for down, right in beyond)
        got = values[abs(corner[0] - up) * side + abs(corner[1] - left)]
        assert got == pytest.approx(float(exact) * side * side / 2, rel=1e-9)


@pytest.mark.parametrize(
    "line",
    [
        "scc",
        "triangles",
        "lcc",
        "kcore --undirected",
        "cdlp --iterations 4",
        "leiden --weight weight",
        "leiden --undirected --top 3",
        "betweenness --samples 20",
        "components --threshold 7,8 --max-degree 9 --sizes",
        "sssp --source 900 --source 3 --reverse --predecessor --nearest-source --max-distance 20",
        "bfs --source 900 --target 5",
    ],
)
def test_workers_give_the_same_bytes(line):
    write_graph("edges.csv", 1000, 3000)
    expected = run(f"{line} edges.csv")
    assert expected.count(b"\n") > 2
    for workers in (1, 2, 3, 5):
        assert run(f"{line} edges.csv --workers {workers}") == expected, workers


@pytest.mark.parametrize("workers", ["", "--workers 2"])
def test_top_rows_and_columns_of_the_vertex_table(workers):
    Path("edges.csv").write_text("src,dst\na,b\nb,c\nd,c\ne,f\n")
    Path("people.csv").write_text('id,name,age\nf,Fay,\ne,Ed,5\nd,"Di, Jr",4\nc,Cy,3\nb,Bo,2\na,Al,1\n')
    common = f"edges.csv --vertices people.csv {workers}"
    assert (
        run(f"bfs {common} --undirected --source a --top 2 --keep name") == b'id,distance,name\nd,3,"Di, Jr"\nc,2,Cy\n'
    )
    assert run(f"bfs {common} --source a --target c --keep age") == b"id,distance,age\na,0,1\nb,1,2\nc,2,3\n"
    assert run(f"components {common} --top 5") == b"component,vertices\na,4\ne,2\n"
    assert "no path" in refusal(f"bfs {common} --source a --target f")
    assert '"height"' in refusal(f"kcore {common} --keep height")


def test_leiden_has_one_answer_on_a_graph_that_it_takes_for_large():
    write_graph("edges.csv", 100_000, 270_000)
    assert run("leiden edges.csv") == run("leiden edges.csv --workers 2")
