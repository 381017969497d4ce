"""Packs a program for every process of a run."""

import hashlib
import io
import os
import pickle
import pickletools
import sys
import sysconfig
from types import ModuleType
from typing import Any

import cloudpickle

from pregolya import _pickles
from pregolya.programs import BatchProgram, Max, Min, Sum, VertexProgram

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def pack(program: BatchProgram | VertexProgram) -> tuple[bytes, str]:
    """The bytes of a program, and the words by which a checkpoint knows it."""
    _check(program)
    _pickles.is_caller = True
    modules = _own_modules(type(program))
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        pickled, identity = _pickles.dumps(program), _identity(program)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    # Workers import what the program imports, from where this process does. The last part tells runs apart.
    return pickle.dumps((sys.path, pickled, os.urandom(16))), identity


def _check(program: object) -> None:
    if not isinstance(program, BatchProgram | VertexProgram):
        raise TypeError(f"expected an instance of a BatchProgram or a VertexProgram, found {program!r}")
    rules = [*program.aggregators.values(), *([program.combiner] if isinstance(program, BatchProgram) else [])]
    for rule in rules:
        if not isinstance(rule, Sum | Min | Max):
            raise TypeError(f"a combiner or aggregator is such as Sum(), Min(int) or Max(), not {rule!r}")


def _own_modules(kind: type) -> list[ModuleType]:
    """Those with a program's classes, which travel as they are now, and not as a worker would import them."""
    names = {base.__module__ for base in kind.__mro__} - {"builtins", "__main__", BatchProgram.__module__}
    modules = (sys.modules.get(name) for name in names - cloudpickle.list_registry_pickle_by_value())
    return [module for module in modules if module and not str(getattr(module, "__file__", "")).startswith(INSTALLED)]


def _is_literal(value: object) -> bool:
    return all(map(_is_literal, value)) if type(value) is tuple else type(value) in (str, bytes, int, float)


class _Orderly(cloudpickle.Pickler):  # type: ignore[misc]
    """Sorts sets, whose order differs between processes."""

    def persistent_id(self, value: Any) -> str | None:
        is_sortable = type(value) in (set, frozenset) and all(map(_is_literal, value))
        return str(sorted(map(repr, value))) if is_sortable else None


def _identity(program: object) -> str:
    """All that was pickled, but for the random names that cloudpickle gives classes."""
    _Orderly(pickled := io.BytesIO()).dump(program)
    names, digest = getattr(cloudpickle.cloudpickle, "_DYNAMIC_CLASS_TRACKER_BY_ID", {}), hashlib.sha256()
    for opcode, argument, _ in pickletools.genops(pickled.getvalue()):
        if opcode.name != "FRAME" and not (isinstance(argument, str) and argument in names):
            digest.update(f"{opcode.name} {argument!r}\n".encode())
    return digest.hexdigest()
