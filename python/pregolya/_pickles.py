"""Pickles of the user's programs and values, whose classes may exist only in a script or a notebook."""

import io
import marshal
import pickle
from types import CodeType
from typing import Any

import cloudpickle

# Whether programs come from this process, as they do not from a worker.
is_caller = False


def dumps(value: Any) -> bytes:
    if type(value) in (int, float, str, bool):
        return pickle.dumps(value)
    with io.BytesIO() as pickled:
        _Traceable(pickled).dump(value)
        return pickled.getvalue()


def loads(pickled: bytes) -> Any:
    return (
        _Sparing(io.BytesIO(pickled)).load() if is_caller and b"_class_setstate" in pickled else pickle.loads(pickled)
    )


class _Traceable(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the names of code's files, which tracebacks show. cloudpickle would drop them."""

    def reducer_override(self, value: Any) -> Any:
        return (marshal.loads, (marshal.dumps(value),)) if type(value) is CodeType else super().reducer_override(value)


class _Sparing(pickle.Unpickler):
    """Leaves the user's own classes alone. cloudpickle would give them methods that see a copy of their globals."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if not (module.startswith("cloudpickle") and name == "_class_setstate"):
            return found
        return lambda kind, state: kind if state[0].keys() - {"_abc_impl"} <= vars(kind).keys() else found(kind, state)
