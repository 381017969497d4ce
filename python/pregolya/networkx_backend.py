"""Runs functions of NetworkX, as in `nx.pagerank(G, backend="pregolya")`. It declines what it cannot do."""

import inspect
import math
import numbers
import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from graphlib import TopologicalSorter
from typing import Any

import networkx as nx
import numpy as np

from pregolya import Graph, Result

Node = Hashable
Check = Callable[..., str | None]


class Converted:
    """A graph of NetworkX, with its nodes numbered in their order. It is loaded once for each attribute of weights."""

    __networkx_backend__ = "pregolya"

    def __init__(self, original: Any) -> None:
        self.nodes: list[Node] = list(original)
        self.numbers = {node: number for number, node in enumerate(self.nodes)}
        self.kind, self.original = (original.is_directed(), original.is_multigraph()), original
        ends = (self.numbers[end] for edge in original.edges() for end in edge)
        self.ends = np.fromiter(ends, np.int64).reshape(-1, 2)
        self.graphs: dict[Any, Graph] = {}

    def __getstate__(self) -> dict[str, Any]:
        """NetworkX keeps this within the user's graph, which must stay fit to be copied and pickled."""
        return vars(self) | {"graphs": {}}

    def is_directed(self) -> bool:
        return bool(self.kind[0])

    def is_multigraph(self) -> bool:
        return bool(self.kind[1])

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, node: Any) -> bool:
        return isinstance(node, Hashable) and node in self.original

    def graph(self, weight: Any = None) -> Graph:
        if weight not in self.graphs:
            columns = {"src": self.ends[:, 0], "dst": self.ends[:, 1]}
            if weight is not None:
                columns["weight"] = np.array(_weights(self.original, weight), float)
            name = None if weight is None else "weight"
            self.graphs[weight] = Graph(columns, np.arange(len(self)), weight=name, directed=self.is_directed())
        return self.graphs[weight]

    def values(self, result: Result) -> dict[Node, Any]:
        return dict(zip(self.nodes, result.to_arrow()[1].to_pylist(), strict=True))

    def groups(self, result: Result) -> list[set[Node]]:
        groups: dict[int, set[Node]] = {}
        for node, label in self.values(result).items():
            groups.setdefault(label, set()).add(node)
        return list(groups.values())

    def distances(self, result: Result, cutoff: float | None) -> dict[Node, Any]:
        reached = ((node, far) for node, far in self.values(result).items() if far is not None)
        return dict(
            sorted(
                ((node, far) for node, far in reached if cutoff is None or far <= cutoff or far == 0),
                key=lambda pair: pair[1],
            )
        )

    def some(self, values: dict[Node, Any], nodes: Any) -> Any:
        """What NetworkX gives for `nodes`: all of the values, that of one node, or those of several."""
        if nodes is None:
            return values
        return values[nodes] if nodes in self else {node: values[node] for node in self.original.nbunch_iter(nodes)}

    def number(self, node: Node, complaint: str) -> int:
        if node not in self:
            raise nx.NodeNotFound(complaint)
        return self.numbers[node]


def _weights(graph: Any, weight: Any) -> list[Any]:
    return [value for _, _, value in graph.edges(data=weight, default=1)]


def _original(graph: Any) -> Any:
    return graph.original if isinstance(graph, Converted) else graph


def _bad_weights(G: Any, weight: Any = None, **_: Any) -> str | None:
    if callable(weight):
        return "a function as the weight"
    if weight is None:
        return None
    is_usable = (
        isinstance(value, numbers.Real) and 0 <= float(value) < 2**53 for value in _weights(_original(G), weight)
    )
    return None if all(is_usable) else "weights that are not numbers from 0 to 2**53"


class Backend:
    """What NetworkX calls. The functions are added by `offers`."""

    checks: dict[str, Check] = {}

    @staticmethod
    def convert_from_nx(graph: Any, **_: Any) -> Converted:
        return Converted(graph)

    @staticmethod
    def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
        return _original(result)

    @classmethod
    def can_run(cls, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        try:
            given = inspect.signature(getattr(cls, name)).bind(*args, **kwargs)
        except TypeError as error:
            return str(error)
        given.apply_defaults()
        obstacle = cls.checks[name](**given.arguments)
        return f"it does not support {obstacle}" if obstacle else True


def offers(*names: str, unless: Check = lambda **_: None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in names or [function.__name__]:
            setattr(Backend, name, staticmethod(function))
            Backend.checks[name] = unless
        return function

    return add


def _pagerank_obstacle(
    G: Any, alpha: float, personalization: Any, max_iter: int, nstart: Any, weight: Any, dangling: Any, **_: Any
) -> str | None:
    if nstart is not None or dangling is not None or not 0 <= alpha < 1:
        return "nstart, dangling, or an alpha outside [0, 1)"
    if max_iter < 100:
        return "a max_iter below the default, since it always runs until it has converged"
    shares = {share for node, share in (personalization or {}).items() if share and node in G}
    if personalization is not None and (len(shares) != 1 or min(shares) < 0):
        return "a personalization whose nodes have different shares"
    return _bad_weights(G, weight)


@offers(unless=_pagerank_obstacle)
def pagerank(
    G: Converted,
    alpha: float = 0.85,
    personalization: dict[Node, float] | None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: None = None,
    weight: Any = "weight",
    dangling: None = None,
) -> dict[Node, float]:
    sources = [G.numbers[node] for node, share in (personalization or {}).items() if share and node in G]
    return G.values(G.graph(weight).pagerank(damping=alpha, tolerance=min(max(tol, 1e-12), 1), source=sources or None))


@offers("connected_components", "weakly_connected_components")
def components(G: Converted) -> Iterator[set[Node]]:
    return iter(G.groups(G.graph().components()))


@offers()
def strongly_connected_components(G: Converted) -> Iterator[set[Node]]:
    """In NetworkX's order, on which `condensation` relies: each comes after those that it reaches."""
    result = G.graph().scc()
    labels = result.to_arrow()[1].to_numpy()
    groups = {labels[G.numbers[next(iter(group))]]: group for group in G.groups(result)}
    order = TopologicalSorter[int](dict.fromkeys(groups, ()))
    ends = labels[G.ends]
    for source, target in np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0).tolist():
        order.add(source, target)
    return (groups[label] for label in order.static_order())


def _offer_counts(count: str, is_one: str, groups: Callable[[Converted], Iterator[set[Node]]]) -> None:
    @offers(count)
    def how_many(G: Converted) -> int:
        return sum(1 for _ in groups(G))

    @offers(is_one)
    def is_connected(G: Converted) -> bool:
        if not len(G):
            raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
        return bool(how_many(G) == 1)


_offer_counts("number_connected_components", "is_connected", components)
_offer_counts("number_weakly_connected_components", "is_weakly_connected", components)
_offer_counts(
    "number_strongly_connected_components", "is_strongly_connected", lambda G: iter(G.groups(G.graph().scc()))
)


@offers()
def node_connected_component(G: Converted, n: Node) -> set[Node]:
    return set(G.distances(G.graph().bfs(G.numbers[n]), None))


@offers()
def triangles(G: Converted, nodes: Any = None) -> Any:
    return G.some(G.values(G.graph().triangles()), nodes)


def _clustering_obstacle(G: Any, weight: Any, **_: Any) -> str | None:
    return "weights, direction or multigraphs" if weight is not None or G.is_directed() or G.is_multigraph() else None


@offers(unless=_clustering_obstacle)
def clustering(G: Converted, nodes: Any = None, weight: None = None) -> Any:
    return G.some(G.values(G.graph().lcc()), nodes)


@offers(unless=_clustering_obstacle)
def average_clustering(G: Converted, nodes: Any = None, weight: None = None, count_zeros: bool = True) -> float:
    shares = [share for share in clustering(G, nodes).values() if count_zeros or share]
    return math.fsum(shares) / len(shares)


@offers(unless=lambda G: "direction or self-loops" if G.is_directed() or nx.number_of_selfloops(_original(G)) else None)
def core_number(G: Converted) -> dict[Node, int]:
    return G.values(G.graph().kcore())


@offers(
    unless=lambda k, weight, endpoints, **_: (
        "k, weights or endpoints" if k is not None or weight is not None or endpoints else None
    )
)
def betweenness_centrality(
    G: Converted,
    k: None = None,
    normalized: bool = True,
    weight: None = None,
    endpoints: bool = False,
    seed: Any = None,
) -> dict[Node, float]:
    pairs = (len(G) - 1) * (len(G) - 2) / (1 if G.is_directed() else 2) if normalized and len(G) > 2 else 1
    return {node: paths / pairs for node, paths in G.values(G.graph().betweenness()).items()}


@offers()
def single_source_shortest_path_length(G: Converted, source: Node, cutoff: float | None = None) -> dict[Node, int]:
    number = G.number(source, f"Source {source} is not in G")
    return G.distances(
        G.graph().bfs(number), None if cutoff is None else math.ceil(cutoff) if cutoff < math.inf else None
    )


@offers(unless=_bad_weights)
def multi_source_dijkstra_path_length(
    G: Converted, sources: Iterable[Node], cutoff: float | None = None, weight: Any = "weight"
) -> dict[Node, float]:
    if not sources:
        raise ValueError("sources must not be empty")
    starts = [G.number(source, f"Node {source} not found in graph") for source in sources]
    distances = G.distances(G.graph().bfs(starts) if weight is None else G.graph(weight).sssp(starts), cutoff)
    are_whole = all(isinstance(value, int) for value in _weights(G.original, weight))
    return {node: int(far) for node, far in distances.items()} if are_whole else distances


@offers(unless=_bad_weights)
def single_source_dijkstra_path_length(
    G: Converted, source: Node, cutoff: float | None = None, weight: Any = "weight"
) -> dict[Node, float]:
    return dict(multi_source_dijkstra_path_length(G, [source], cutoff, weight))


@offers(
    unless=lambda G, max_level, **rest: (
        "direction or max_level" if G.is_directed() or max_level is not None else _bad_weights(G, **rest)
    )
)
def leiden_communities(
    G: Converted, weight: Any = "weight", resolution: float = 1, max_level: None = None, seed: Any = None
) -> list[set[Node]]:
    # NetworkX has made a generator of the caller's seed by now.
    drawn = seed if isinstance(seed, int) else int.from_bytes(os.urandom(4)) if seed is None else seed.randrange(2**32)
    return G.groups(G.graph(weight).leiden(resolution=resolution, seed=drawn))
