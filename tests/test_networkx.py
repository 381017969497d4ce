"""The backend of NetworkX, against NetworkX's own code and its own tests."""

import copy
import os
import subprocess
import sys

import networkx as nx
import pytest

SUITES = ["components.tests", "link_analysis.tests.test_pagerank", "tests.test_cluster", "tests.test_core"]
SUITES += ["centrality.tests.test_betweenness_centrality", "shortest_paths.tests.test_unweighted"]
SUITES += ["shortest_paths.tests.test_weighted", "community.tests.test_leiden"]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_answers_are_those_of_networkx(kind):
    graph = kind(nx.relabel_nodes(nx.gnm_random_graph(60, 90, 1, directed=True), lambda node: (node % 3, str(node))))
    graph.add_weighted_edges_from((a, b, len(a[1]) + 0.5) for a, b in list(graph.edges())[::3])
    first = next(iter(graph))
    for function, arguments in [
        (nx.pagerank, {"tol": 1e-12, "max_iter": 1000}),
        (nx.pagerank, {"tol": 1e-12, "max_iter": 1000, "weight": None, "personalization": {first: 3}}),
        (nx.betweenness_centrality, {}),
        (nx.single_source_dijkstra_path_length, {"source": first, "cutoff": 4}),
        (nx.single_source_shortest_path_length, {"source": first}),
        (nx.number_strongly_connected_components if graph.is_directed() else nx.clustering, {}),
    ]:
        assert function(graph, **arguments, backend="pregolya") == pytest.approx(function(graph, **arguments), abs=1e-9)


def test_a_changed_graph_is_converted_again_and_unsupported_arguments_are_declined():
    graph = nx.path_graph(3)
    assert nx.is_connected(graph, backend="pregolya")
    assert nx.is_connected(copy.deepcopy(graph), backend="pregolya")
    graph.add_node("alone")
    assert not nx.is_connected(graph, backend="pregolya")
    with pytest.raises(NotImplementedError):
        nx.betweenness_centrality(graph, endpoints=True, backend="pregolya")


def test_the_tests_of_networkx_pass_through_the_backend():
    settings = {"NETWORKX_TEST_BACKEND": "pregolya", "NETWORKX_FALLBACK_TO_NX": "True"}
    command = [sys.executable, "-m", "pytest", "-q", "--pyargs", *(f"networkx.algorithms.{name}" for name in SUITES)]
    done = subprocess.run(
        [*command, "-p", "no:cacheprovider"], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-5000:]
