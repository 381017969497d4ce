"""SciPy, NetworKit and igraph, each built from a frame of edges for one algorithm, which is a method."""

from typing import Any

import igraph
import networkit as nk
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csgraph

ROUNDS = 10
SAMPLES = 16
# These ignore direction, repeats and loops, which a peer must be built without.
SIMPLE = ("triangles", "lcc", "kcore")
UNDIRECTED = (*SIMPLE, "components", "cdlp", "leiden")


class Peer:
    """Numbers the ids from 0, as all of them need."""

    def __init__(self, frame: pl.DataFrame, shape: Any, algorithm: str) -> None:
        ends = pl.concat([frame["src"], frame["dst"] + (frame["src"].max() + 1) if shape.bipartite else frame["dst"]])  # type: ignore[operator]
        if ends.dtype == pl.String:
            self.ids = ends.unique()
            numbers = ends.cast(pl.Enum(self.ids)).to_physical().to_numpy().astype(np.int32)
        else:
            raw = ends.to_numpy()
            present = np.zeros(raw.max() + 1, bool)
            present[raw] = True
            self.ids, numbers = pl.Series(np.flatnonzero(present)), (np.cumsum(present, dtype=np.int32) - 1)[raw]
        self.src, self.dst = numbers.reshape(2, -1)
        self.count, self.source = len(self.ids), self.ids.index_of(shape.hub)
        self.weights = frame["weight"].to_numpy().astype(float) if algorithm == "sssp" else None
        self.directed, self.algorithm = shape.directed and algorithm not in UNDIRECTED, algorithm
        nk.setNumberOfThreads(shape.threads)
        self.graph = self.build()

    def build(self) -> Any:
        raise NotImplementedError

    def labelled(self, values: Any) -> pl.DataFrame:
        return pl.DataFrame({"id": self.ids, "value": np.asarray(values)})


class SciPy(Peer):
    def build(self) -> Any:
        src, dst, weights = self.src, self.dst, np.ones(len(self.src)) if self.weights is None else self.weights
        if not self.directed and self.algorithm != "components":
            src, dst, weights = np.concatenate([src, dst]), np.concatenate([dst, src]), np.tile(weights, 2)
        if self.weights is not None:
            # A matrix would add up the weights of repeated edges.
            least = pl.DataFrame([src, dst, weights], ["src", "dst", "weight"]).group_by("src", "dst").min()
            src, dst, weights = (column.to_numpy() for column in least)
        return sparse.csr_array((weights, (src, dst)), shape=(self.count, self.count))

    def pagerank(self) -> Any:
        degrees, ranks = self.graph.sum(axis=1), np.full(self.count, 1 / self.count)
        for _ in range(ROUNDS):
            ranks = (
                0.85 * ((ranks / np.maximum(degrees, 1)) @ self.graph)
                + (0.15 + 0.85 * ranks[degrees == 0].sum()) / self.count
            )
        return ranks

    def bfs(self) -> Any:
        """It gives predecessors and no distances, which is less work."""
        return csgraph.breadth_first_order(self.graph, self.source)[1]

    def sssp(self) -> Any:
        return csgraph.dijkstra(self.graph, indices=self.source)

    def components(self) -> Any:
        return csgraph.connected_components(self.graph, directed=False)[1]

    def scc(self) -> Any:
        return csgraph.connected_components(self.graph, connection="strong")[1]


class NetworKit(Peer):
    def build(self) -> Any:
        ends = (self.src.astype(np.uint64), self.dst.astype(np.uint64))
        weighted = self.weights is not None
        graph = nk.GraphFromCoo((self.weights, ends) if weighted else ends, self.count, weighted, self.directed)
        if self.algorithm in SIMPLE:
            graph.removeSelfLoops()
            graph.removeMultiEdges()
        return graph

    def pagerank(self) -> Any:
        ranking = nk.centrality.PageRank(self.graph, tol=0)
        ranking.maxIterations = ROUNDS
        return ranking.run().scores()

    def bfs(self) -> Any:
        return nk.distance.BFS(self.graph, self.source, storePaths=False).run().getDistances(asarray=True)

    def sssp(self) -> Any:
        return nk.distance.Dijkstra(self.graph, self.source, storePaths=False).run().getDistances(asarray=True)

    def components(self) -> Any:
        return nk.components.ParallelConnectedComponents(self.graph).run().getPartition().getVector()

    def lcc(self) -> Any:
        return nk.centrality.LocalClusteringCoefficient(self.graph, turbo=True).run().scores()

    triangles = lcc

    def kcore(self) -> Any:
        return nk.centrality.CoreDecomposition(self.graph).run().scores()

    def cdlp(self) -> Any:
        return nk.community.PLP(self.graph, 0, ROUNDS).run().getPartition().getVector()

    def leiden(self) -> Any:
        return nk.community.PLM(self.graph).run().getPartition().getVector()

    def betweenness(self) -> Any:
        return nk.centrality.EstimateBetweenness(self.graph, SAMPLES, parallel=True).run().scores()


class IGraph(Peer):
    def build(self) -> Any:
        graph = igraph.Graph(self.count, np.stack([self.src, self.dst], axis=1), self.directed)
        return graph.simplify() if self.algorithm in SIMPLE else graph

    def pagerank(self) -> Any:
        """It cannot be told to stop after so many rounds."""
        return self.graph.pagerank()

    def bfs(self) -> Any:
        return self.graph.distances(self.source)[0]

    def components(self) -> Any:
        return self.graph.connected_components().membership

    scc = components

    def lcc(self) -> Any:
        return self.graph.transitivity_local_undirected(mode="zero")

    triangles = lcc

    def kcore(self) -> Any:
        return self.graph.coreness()

    def betweenness(self) -> Any:
        return self.graph.betweenness(
            sources=np.random.default_rng(0).choice(self.count, SAMPLES, replace=False).tolist()
        )


PEERS: dict[str, type[Peer]] = {"scipy": SciPy, "networkit": NetworKit, "igraph": IGraph}
