"""A graph, and the algorithms as its methods."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from pregolya import _inputs
from pregolya._loading import NO_PROGRAM, Loads
from pregolya.options import Column, Cutting, GraphOptions, Output, Path, Running, RunOptions, check
from pregolya.result import Result

if TYPE_CHECKING:
    from pregolya.programs import BatchProgram, VertexProgram

# An id, or several.
Ids = Any
LOADING = {*Running.__annotations__, *Cutting.__annotations__, "weight"}


class Graph:
    """A graph that is loaded once, for any number of runs.

    Args:
        edges: A path, glob or URL in any format of the command line; a frame of Polars or pandas, a DuckDB relation or
            any other Arrow stream; a dictionary of columns; an array with a row for each edge; a tuple of arrays
            `(src, dst)` or `(src, dst, weight)`; a list of such tuples; or a sparse matrix of SciPy.
        vertices: A table, or just the ids. These vertices are in every result, even if they have no edge.
        src: The column of sources, by name or by position from 1; or several, which make one id.
        dst: The column of targets.
        weight: The column of weights. `pagerank` and `leiden` use weights only if it is named, here or in their call.
        directed: Whether an edge goes one way only. A file that says that it is undirected is so anyway.
        progress: Whether a run that takes more than a second shows how far it has come.
        options: Those of the command line for reading, cutting and running, such as `workers=8`.
    """

    def __init__(
        self,
        edges: Any,
        vertices: Any = None,
        *,
        src: Column | None = None,
        dst: Column | None = None,
        weight: str | int | None = None,
        directed: bool = True,
        progress: bool = True,
        **options: Unpack[GraphOptions],
    ) -> None:
        check("Graph", options, GraphOptions.__annotations__)
        wanted, tables = [str(column) for column in (src, dst, weight, options.get("vertices_id"))], {}
        if _inputs.is_sparse(edges):
            edges, own_vertices = _inputs.of_sparse(edges, directed, options.get("bipartite", False))
            vertices = own_vertices if vertices is None else vertices
        tables["edges"] = _inputs.edges_of(edges, wanted)
        if vertices is not None:
            tables["vertices"] = _inputs.vertices_of(vertices, wanted)
        settings = {"src": src, "dst": dst, "weight": weight, "undirected": not directed, **options}
        self._loads = Loads(tables, settings, progress)

    @property
    def vertex_count(self) -> int:
        """How many vertices there are."""
        return int(self._loads.stats["vertices"])

    @property
    def edge_count(self) -> int:
        """How many edges there are. An undirected edge counts once."""
        return int(self._loads.stats["edges"])

    def __repr__(self) -> str:
        return f"Graph({self.vertex_count:,} vertices, {self.edge_count:,} edges)"

    def close(self) -> None:
        """Free the graph's memory and end its workers. It is loaded again if it is used again."""
        self._loads.loaded.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(
        self, command: str, options: Mapping[str, Any], program: tuple[bytes, str] = NO_PROGRAM, /, **own: Any
    ) -> Result:
        check(command, options, RunOptions.__annotations__)
        loaded = self._loads.of({name: value for name, value in options.items() if name in LOADING})
        own |= {name: value for name, value in options.items() if name not in LOADING}
        try:
            return loaded.run(command, own, program)
        except KeyboardInterrupt:
            # A worker may be stuck in the user's code.
            if program is not NO_PROGRAM and "workers" in loaded.settings:
                self.close()
            raise

    def pagerank(
        self,
        *,
        damping: float = 0.85,
        tolerance: float = 1e-6,
        iterations: int | None = None,
        source: Ids = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Rank vertices by how often a random walk visits them. The column `rank` sums to 1.

        The walk follows an edge with the chance `damping`, and otherwise jumps to any vertex, or to one of `source`.
        The run ends when the ranks are within `tolerance` of their limit in all, or after exactly `iterations` rounds.
        """
        ending = {"tolerance": tolerance} if iterations is None else {"iterations": iterations}
        return self._run("pagerank", options, damping=damping, source=source, **ending)

    def bfs(
        self,
        source: Ids,
        *,
        target: Any = None,
        max_distance: float | None = None,
        reverse: bool = False,
        predecessor: bool = False,
        nearest_source: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Count the fewest edges from one or more sources. `distance` is null where there is no path.

        With a `target`, the rows are those of the path to it. `reverse` goes against the edges. `predecessor` and
        `nearest_source` each add a column.
        """
        shown = {"predecessor": predecessor, "nearest_source": nearest_source}
        return self._run(
            "bfs", options, source=source, target=target, max_distance=max_distance, reverse=reverse, **shown
        )

    def sssp(
        self,
        source: Ids,
        *,
        target: Any = None,
        max_distance: float | None = None,
        reverse: bool = False,
        predecessor: bool = False,
        nearest_source: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        """As `bfs`, by the least total weight."""
        shown = {"predecessor": predecessor, "nearest_source": nearest_source}
        return self._run(
            "sssp", options, source=source, target=target, max_distance=max_distance, reverse=reverse, **shown
        )

    def components(
        self,
        *,
        threshold: float | Iterable[float] | None = None,
        max_degree: int | None = None,
        sizes: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Group vertices that are connected, ignoring direction. `component` is the group's smallest id.

        Only edges with a weight of at least `threshold` join; several give a column each. A vertex with more than
        `max_degree` such edges stays alone. `sizes` adds each group's `size` and `edges`.
        """
        return self._run("components", options, threshold=threshold, max_degree=max_degree, sizes=sizes)

    def scc(self, **options: Unpack[RunOptions]) -> Result:
        """Group vertices that can all reach each other. `component` is the group's smallest id."""
        return self._run("scc", options)

    def triangles(self, **options: Unpack[RunOptions]) -> Result:
        """Count the `triangles` that each vertex is in. The statistics have their total."""
        return self._run("triangles", options)

    def lcc(self, **options: Unpack[RunOptions]) -> Result:
        """Find `lcc`, the share of each vertex's pairs of neighbours that have an edge."""
        return self._run("lcc", options)

    def kcore(self, **options: Unpack[RunOptions]) -> Result:
        """Find the `core` number of each vertex."""
        return self._run("kcore", options)

    def cdlp(self, iterations: int, **options: Unpack[RunOptions]) -> Result:
        """Find each vertex's `community` by passing on the most common label, for so many rounds."""
        return self._run("cdlp", options, iterations=iterations)

    def leiden(self, *, resolution: float = 1.0, seed: int = 0, **options: Unpack[RunOptions]) -> Result:
        """Find a connected `community` for each vertex. The statistics have the `modularity`."""
        return self._run("leiden", options, resolution=resolution, seed=seed)

    def betweenness(self, *, samples: int | None = None, seed: int = 0, **options: Unpack[RunOptions]) -> Result:
        """Find the `betweenness` by hops, not normalised: exactly, or from so many sampled sources."""
        return self._run("betweenness", options, samples=samples, seed=None if samples is None else seed)

    def partition(
        self,
        partitions: int,
        *,
        policy: str = "auto",
        imbalance: float = 0.03,
        hub_degree: int = 1000,
        **options: Unpack[Output],
    ) -> Result:
        """Give each vertex a `partition`, from 0. The statistics have the `edge_cut` and the other measures."""
        return self._run(
            "partition", options, partitions=partitions, policy=policy, imbalance=imbalance, hub_degree=hub_degree
        )

    def info(self) -> dict[str, Any]:
        """Count the degrees, `loops`, `repeats` and `isolated` vertices."""
        stats = self._run("info", {}).stats
        return {
            name: stats[name]
            for name in ("vertices", "edges", "isolated", "loops", "repeats", "out_degrees", "in_degrees")
        }

    def prepare(self, path: Path) -> None:
        """Write a prepared graph, a `.pgl` file, which `Graph` and the command line map instead of reading."""
        self._run("prepare", {"output": path})

    def run(self, program: "BatchProgram | VertexProgram", **options: Unpack[RunOptions]) -> Result:
        """Run a program of your own."""
        from pregolya import _shipping

        return self._run("run", options, _shipping.pack(program))
