"""What the engine calls to run a user's program."""

import dataclasses
import json
import math
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from pregolya._interrupts import Leash
from pregolya._pickles import dumps, loads
from pregolya.programs import VERTEX, Array, Batch, BatchProgram, Master, Max, Sum, Vertex, VertexProgram

KINDS: dict[type, tuple[str, type]] = {
    float: ("float", float),
    int: ("int", int),
    bool: ("bool", bool),
    VERTEX: ("vertex", int),
}
# The superstep, what has been aggregated, and what is shared, pickled.
State = tuple[int, dict[str, Any], bytes]
Program = TypeVar("Program", BatchProgram, VertexProgram)


def load(payload: bytes) -> "BatchRunner | VertexRunner":
    path, pickled, _ = loads(payload)
    sys.path += [folder for folder in path if folder not in sys.path]
    return (BatchRunner if isinstance(loads(pickled), BatchProgram) else VertexRunner)(pickled, Leash(payload))


class Runner(Generic[Program]):
    messages: str | None = None
    along = ""
    most_send = False
    needs_weights = False

    def __init__(self, pickled: bytes, leash: Leash) -> None:
        self.pickled, self.leash = pickled, leash
        self.program: Program = loads(pickled)
        self.identities = {name: rule.identity for name, rule in self.program.aggregators.items()}
        self.shared: tuple[bytes, Any] = (b"", None)

    def scene(self, program: Program, vertex_count: int, state: State) -> tuple[Any, ...]:
        superstep, aggregated, pickled = state
        shared = self.shared
        if pickled != shared[0]:
            shared = self.shared = (pickled, loads(pickled) if pickled else None)
        return program, vertex_count, superstep, self.identities | aggregated, shared[1]

    def master(
        self, superstep: int, vertex_count: int, aggregated: dict[str, Any], shared: bytes
    ) -> tuple[bytes, bool]:
        master = Master(superstep, vertex_count, self.identities | aggregated, loads(shared) if shared else None)
        # A fresh copy each time, as after a recovery, so that nothing can be carried over outside `shared`.
        program = loads(self.pickled)
        before = dumps(vars(program))
        self.leash.call(program.master, master)
        if dumps(vars(program)) != before:
            raise AttributeError("`master` has changed an attribute, which would not last; keep it in `master.shared`")
        return b"" if master.shared is None else dumps(master.shared), master._stops


class BatchRunner(Runner[BatchProgram]):
    def __init__(self, pickled: bytes, leash: Leash) -> None:
        super().__init__(pickled, leash)
        program, combiner = self.program, self.program.combiner
        for name, kind in program.columns.items():
            if kind not in KINDS:
                raise TypeError(f"the column {name!r} must be of float, int, bool or VERTEX, not {kind!r}")
        bound = combiner.bound if isinstance(combiner, Sum) else None
        if program.along not in (
            (None,) if combiner.type is int else (None, "times") if bound else (None, "times", "plus")
        ):
            raise ValueError(f"along={program.along!r} does not go with {combiner!r}")
        self.shown = [(name, KINDS[kind][0]) for name, kind in program.columns.items() if not name.startswith("_")]
        self.messages = "bounded" if bound else combiner.name.replace("max", "min")
        self.negates = isinstance(combiner, Max)
        self.along = "minus" if self.negates and program.along == "plus" else program.along or ""
        self.most_send, self.needs_weights = program.most_send, program.along is not None
        # A power of two, so that scaling loses nothing.
        self.scale = 2.0 ** math.ceil(math.log2(bound)) if bound else 1.0

    def converted(self, numbers: Array, scale: float) -> Array:
        """Between the user's numbers and the engine's, which know only minima, and sums of at most 1."""
        if self.negates:
            return -numbers if self.program.combiner.type is float else ~numbers
        return numbers if scale == 1 else numbers * scale

    def part(self, vertex_count: int, indices: bytes, degrees: bytes, weights: bytes | None, ids: Any) -> "Part":
        return Part(self, vertex_count, indices, degrees, weights, ids)


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Part:
    """Runs the batches of one partition."""

    def __init__(
        self, runner: BatchRunner, vertex_count: int, indices: bytes, degrees: bytes, weights: bytes | None, ids: Any
    ) -> None:
        self.runner, self.vertex_count, self._weights, self._ids = runner, vertex_count, weights, ids
        self.program: BatchProgram = loads(runner.pickled)
        self.indices = np.frombuffer(indices, np.int64)
        self.degrees = _frozen(np.frombuffer(degrees, np.uint32).astype(np.int64))

    @cached_property
    def weights(self) -> Array:
        return _frozen(self.degrees.astype(float)) if self._weights is None else np.frombuffer(self._weights, float)

    @cached_property
    def ids(self) -> Array:
        return _frozen(np.array(self._ids.to_list(), np.int64 if self._ids.are_narrow else object))

    def start(self) -> dict[str, Array]:
        columns, count = self.program.columns.items(), len(self.indices)
        return {
            name: self.indices.copy() if kind is VERTEX else np.zeros(count, KINDS[kind][1]) for name, kind in columns
        }

    def compute(self, values: dict[str, Array], state: State, places: bytes, messages: bytes) -> tuple[Any, ...]:
        runner, local = self.runner, np.frombuffer(places, np.uint32)
        at = slice(int(local[0]), int(local[-1]) + 1) if local[-1] - local[0] + 1 == len(local) else local
        message = runner.converted(np.frombuffer(messages, self.program.combiner.type), runner.scale)
        batch = Batch(self, values, at, message, *runner.scene(self.program, self.vertex_count, state))
        runner.leash.call(self.program.compute, batch)
        for name, column in batch._columns.items():
            values[name][at] = column
        signals = None if batch._signals is None else runner.converted(batch._signals, 1 / runner.scale).view(np.uint64)
        sends, halts = (
            flags if isinstance(flags, bool) else flags.view(np.uint8) for flags in (batch._sends, batch._halts)
        )
        return signals, sends, halts, batch._terms


class VertexRunner(Runner[VertexProgram]):
    def compute(
        self, own: tuple[Any, Any, Any, int], vertex_count: int, state: State, messages: list[bytes]
    ) -> tuple[Any, ...]:
        id, value, edges, seed = own
        value = self.program.initial(id) if state[0] == 0 else value
        vertex = Vertex(id, value, edges, seed, *self.scene(self.program, vertex_count, state))
        self.leash.call(self.program.compute, vertex, list(map(loads, messages)))
        return vertex.value, vertex._halts, vertex._sent, vertex._terms

    def show(self, value: Any) -> list[tuple[str, Any]]:
        shown = self.program.show(value)
        fields = _fields(shown)
        if fields is None:
            return [] if shown is None else [("value", _cell(shown))]
        return [(str(name), _cell(cell)) for name, cell in fields.items()]


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return value if isinstance(value, Mapping) else None


def _cell(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return str(value)
    return value if value is None or isinstance(value, int | float | str) else json.dumps(value, default=_as_json)


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if (fields := _fields(value)) is None:
        raise TypeError(f"a result cannot hold this {type(value).__name__}; give the program a `show` method")
    return dict(fields)
