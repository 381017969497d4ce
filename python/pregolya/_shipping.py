"""Packs a program for every process of a run."""

import contextlib
import hashlib
import inspect
import pickle
import pickletools
import re
import sys

import cloudpickle

from pregolya.programs import BatchProgram, Max, Min, Sum, VertexProgram


def pack(program: BatchProgram | VertexProgram) -> tuple[bytes, str]:
    """The bytes of a program, and the words by which a checkpoint knows it."""
    _check(program)
    pickled = cloudpickle.dumps(program)
    # Workers import what the program imports, from where this process does.
    return pickle.dumps((sys.path, pickled)), _identity(program, pickled)


def _check(program: object) -> None:
    if not isinstance(program, BatchProgram | VertexProgram):
        raise TypeError(f"expected an instance of a BatchProgram or a VertexProgram, found {program!r}")
    rules = [*program.aggregators.values(), *([program.combiner] if isinstance(program, BatchProgram) else [])]
    for rule in rules:
        if not isinstance(rule, Sum | Min | Max):
            raise TypeError(f"a combiner or aggregator is such as Sum(), Min(int) or Max(), not {rule!r}")


def _identity(program: object, pickled: bytes) -> str:
    """All that was pickled, but for the random names that cloudpickle gives classes; and the source, if it was not."""
    own, digest = repr(vars(program)) + repr(vars(type(program))), hashlib.sha256()
    for opcode, argument, _ in pickletools.genops(pickled):
        is_random = isinstance(argument, str) and re.fullmatch("[0-9a-f]{32}", argument) and argument not in own
        if not is_random and opcode.name != "FRAME":
            digest.update(f"{opcode.name} {argument!r}\n".encode())
    with contextlib.suppress(OSError, TypeError):
        digest.update(
            inspect.getsource(
                sys.modules[type(program).__module__] if type(program).__module__ != "__main__" else type(program)
            ).encode()
        )
    return digest.hexdigest()
