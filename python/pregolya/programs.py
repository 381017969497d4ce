"""The two ways to write a program: on arrays of many vertices, or for one vertex at a time.

A program is copied for each partition and for the master step, so its code must not change its own attributes. What
the vertices should know goes through `shared`, and what the master step should know through aggregators.
"""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pregolya._pickles import dumps

if TYPE_CHECKING:
    from pregolya._runners import Part

Array = NDArray[Any]
INTEGERS = np.iinfo(np.int64)


class VERTEX:
    """The type of a column of vertices, each by its `index`. A result shows their ids, and null for other numbers."""


@dataclass(frozen=True)
class _Rule:
    type: type = float

    def __post_init__(self) -> None:
        if self.type not in (int, float):
            raise TypeError(f"{type(self).__name__} is of int or float, not {self.type!r}")

    @property
    def name(self) -> str:
        return f"{self.type.__name__} {type(self).__name__.lower()}"

    @property
    def identity(self) -> float:
        raise NotImplementedError

    def numbers(self, values: ArrayLike) -> Array:
        """Floats are never cut down to integers in silence."""
        return np.asarray(values).astype(self.type, casting="same_kind", copy=False)


@dataclass(frozen=True)
class Sum(_Rule):
    """Adds up, with the same result in any order. Integers wrap at 64 bits; floats keep extra digits on the way.

    With a `bound`, messages must not be negative, and no vertex's may sum to more. They then travel in fixed point with
    a step of `bound / 2**62`, which is several times faster.
    """

    bound: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bound is not None and not (self.type is float and 0 < self.bound < np.inf):
            raise ValueError("a bound is for floats, and must be positive and finite")

    @property
    def identity(self) -> float:
        return 0.0 if self.type is float else 0


@dataclass(frozen=True)
class Min(_Rule):
    """Keeps the least. Of nothing, that is infinity or the largest integer."""

    @property
    def identity(self) -> float:
        return np.inf if self.type is float else INTEGERS.max


@dataclass(frozen=True)
class Max(_Rule):
    """Keeps the greatest. Of nothing, that is minus infinity or the smallest integer."""

    @property
    def identity(self) -> float:
        return -np.inf if self.type is float else INTEGERS.min


@dataclass
class Master:
    """What the master step sees after a superstep."""

    superstep: int
    """The one that has just ended, from 0."""
    vertex_count: int
    aggregated: Mapping[str, Any]
    """What the vertices have aggregated in it."""
    shared: Any
    """What every vertex sees from now on; at first `None`. Set it to anything that can be pickled."""
    _stops: bool = False

    def stop(self) -> None:
        """End the run with the values as they are."""
        self._stops = True


class _Program:
    aggregators: ClassVar[Mapping[str, Sum | Min | Max]] = {}
    """The aggregators by name. Each starts anew in every superstep."""

    def master(self, master: Master) -> None:
        """Runs once after each superstep. It must not change `self`: what is to last goes in `master.shared`."""


class _Scene:
    def __init__(
        self, program: _Program, vertex_count: int, superstep: int, aggregated: Mapping[str, Any], shared: Any
    ) -> None:
        self._program = program
        self._terms: list[tuple[str, str, Array]] = []
        self.vertex_count = vertex_count
        self.superstep = superstep
        """Its number, from 0."""
        self.aggregated = aggregated
        """What all vertices aggregated in the superstep before."""
        self.shared = shared
        """What the master step has set. Do not change it."""

    def _aggregate(self, name: str, values: ArrayLike) -> None:
        if name not in self._program.aggregators:
            raise KeyError(f"{name!r} is not among the program's aggregators")
        rule = self._program.aggregators[name]
        self._terms.append((name, rule.name, rule.numbers(values).flatten()))


class Batch(_Scene):
    """Some vertices that are awake or have a message. Every array has an item for each.

    `batch["name"]` is a column of their values, to read, change or assign. Which vertices share a batch depends on the
    partitions, so work item by item, and leave sums over vertices to the aggregators.
    """

    def __init__(self, part: "Part", values: dict[str, Array], at: slice | Array, message: Array, *scene: Any) -> None:
        super().__init__(*scene)
        self._part, self._values, self._at = part, values, at
        self._columns: dict[str, Array] = {}
        self._signals: Array | None = None
        self._sends: bool | Array = False
        self._halts: bool | Array = False
        self.message = message
        """The combination of each one's messages, or the combiner's identity."""

    def __len__(self) -> int:
        return len(self.message)

    def __getitem__(self, name: str) -> Array:
        if name not in self._values:
            raise KeyError(f"{name!r} is not among the program's columns")
        if name not in self._columns:
            self._columns[name] = self._values[name][self._at].copy()
        return self._columns[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        if name not in self._values:
            raise KeyError(f"{name!r} is not among the program's columns")
        column = np.empty(len(self), self._values[name].dtype)
        np.copyto(column, values, casting="same_kind")
        self._columns[name] = column

    @property
    def id(self) -> Array:
        """Their ids."""
        return self._part.ids[self._at]

    @property
    def index(self) -> Array:
        """Their places in id order, from 0."""
        return self._part.indices[self._at]

    @property
    def out_degree(self) -> Array:
        """How many out-edges each has."""
        return self._part.degrees[self._at]

    @property
    def out_weight(self) -> Array:
        """The sum of each one's out-weights; without weights, its out-degree."""
        return self._part.weights[self._at]

    def _each(self, values: ArrayLike) -> Array:
        array = np.asarray(values)
        if array.shape not in ((), (len(self),)):
            raise ValueError(
                f"expected one value, or one for each of the {len(self)} vertices; found the shape {array.shape}"
            )
        return array if array.shape else np.broadcast_to(array, len(self))

    def _mask(self, where: ArrayLike) -> bool | Array:
        return where if isinstance(where, bool) else self._each(where).astype(bool, casting="safe")

    def broadcast(self, values: ArrayLike, where: ArrayLike = True) -> None:
        """Send a value along all out-edges of each vertex, or of those `where` is true, in place of any earlier one."""
        signals, mask = self._part.program.combiner.numbers(self._each(values)), self._mask(where)
        self._signals = signals.copy() if self._signals is None else np.where(mask, signals, self._signals)
        self._sends = self._sends | mask

    def vote_to_halt(self, where: ArrayLike = True) -> None:
        """Stop running these vertices until a message comes."""
        self._halts = self._halts | self._mask(where)

    def aggregate(self, name: str, values: ArrayLike, where: ArrayLike = True) -> None:
        """Give an aggregator a value from each vertex, or from those `where` is true."""
        each, mask = self._each(values), self._mask(where)
        self._aggregate(name, each if mask is True else each[mask])


class BatchProgram(_Program):
    """A program whose `compute` takes NumPy arrays, while the engine moves and combines the messages.

    In the first superstep all vertices run; later, those that have not halted or whose message is not the combiner's
    identity. The run ends when there are none.
    """

    columns: ClassVar[Mapping[str, type]] = {"value": float}
    """The values of a vertex: `float`, `int`, `bool` or `VERTEX`. They start as 0, or as the vertex itself. A result
    leaves out those whose names start with an underscore, and has null for NaN."""
    combiner: ClassVar[Sum | Min | Max] = Sum()
    """How the messages to one vertex become one."""
    along: ClassVar[Literal["times", "plus"] | None] = None
    """Whether a float is multiplied by an edge's weight on its way, or has it added."""
    most_send: ClassVar[bool] = False
    """A promise that most vertices send in most supersteps. It changes the speed, and never the result."""

    def compute(self, batch: Batch) -> None:
        """Runs some vertices for one superstep."""
        raise NotImplementedError


class Edge(NamedTuple):
    """An out-edge. Its weight is 1 if the graph has none."""

    target: Any
    weight: float


class Vertex(_Scene):
    """One vertex, during its `compute`."""

    def __init__(self, id: Any, value: Any, edges: list[tuple[Any, float]], seed: int, *scene: Any) -> None:
        super().__init__(*scene)
        self._edges, self._seed, self._halts = edges, seed, False
        self._sent: list[tuple[int | str | None, bytes]] = []
        self.id = id
        self.value = value
        """Anything that can be pickled."""

    @cached_property
    def edges(self) -> list[Edge]:
        """Its out-edges, by target."""
        return [Edge(*edge) for edge in self._edges]

    @cached_property
    def random(self) -> random.Random:
        """Numbers that depend only on the vertex and the superstep."""
        return random.Random(self._seed)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {target: place for place, (target, _) in enumerate(self._edges)}

    def send(self, target: Any, message: Any) -> None:
        """Send a copy of a message to the vertex with this id, for the next superstep."""
        place = self._places.get(target)
        self._sent.append((str(target) if place is None else place, dumps(message)))

    def send_to_neighbours(self, message: Any) -> None:
        """Send a copy along each out-edge."""
        self._sent.append((None, dumps(message)))

    def vote_to_halt(self) -> None:
        """Stop running until a message comes."""
        self._halts = True

    def aggregate(self, name: str, value: float) -> None:
        """Give an aggregator a number."""
        self._aggregate(name, value)


class VertexProgram(_Program):
    """Pregel's program for one vertex, with any values that can be pickled. It is for learning and for small graphs.

    In the first superstep all vertices run; later, those that have not halted or have messages. The run ends when
    there are none.
    """

    def initial(self, id: Any) -> Any:
        """A vertex's value before the first superstep."""
        return None

    def compute(self, vertex: Vertex, messages: list[Any]) -> None:
        """Runs one vertex for one superstep. Its messages are in the order of their senders' ids."""
        raise NotImplementedError

    def show(self, value: Any) -> Any:
        """What the result has of a value. A dictionary, named tuple or dataclass gives a column for each field.

        A cell that is not a number, a string, a bool or `None` is written as JSON.
        """
        return value
