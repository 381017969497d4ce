"""The package's exceptions, and how one of a user's program finds its way back to the caller."""

import contextlib
import os
import pickle
import re
import traceback
from collections import deque


class Error(Exception):
    """A run has failed. The message is that of the command line, where `--max-degree` is `max_degree=`."""


class InputError(Error, ValueError):
    """The input or an option is wrong."""


class RemoteTraceback(Exception):
    """The traceback of an exception that a worker has raised, as that exception's cause."""


_MARK = "\0"
# The latest that programs have raised in this process, with their frames.
_raised: deque[tuple[bytes, BaseException]] = deque(maxlen=64)


def _pack(raised: BaseException) -> str:
    from pregolya._pickles import dumps

    key, pickled = os.urandom(16), b""
    _raised.append((key, raised))
    with contextlib.suppress(Exception):
        pickled = dumps(raised)
    told = "".join(traceback.format_exception(raised))
    return _MARK + pickle.dumps((key, pickled, told)).hex()


def _from_engine(message: str, is_input: bool) -> BaseException:
    place, _, packed = message.partition(_MARK)
    if not packed:
        return (InputError if is_input else Error)(re.split(r"\n\n(?:Usage:|For more information)", message)[0])
    key, pickled, told = pickle.loads(bytes.fromhex(packed))
    raised = next((raised for other, raised in list(_raised) if other == key), None)
    _raised.clear()
    if raised is None:
        from pregolya._pickles import loads

        try:
            raised = loads(pickled)
        except Exception:
            raised = Error(told.splitlines()[-1])
        raised.__cause__ = RemoteTraceback(f"\n{told}")
    if place:
        raised.add_note(place.rstrip(": "))
    return raised
