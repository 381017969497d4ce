"""Stops a user's code that the engine's threads are running, which signals do not reach."""

import ctypes
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Leash:
    """Held by all that runs one program, which is known by the bytes that it was shipped as."""

    def __init__(self, payload: bytes) -> None:
        self.threads: set[int] = set()
        self.is_pulled = False
        _leashes[payload] = self

    def call(self, code: Callable[..., T], *arguments: Any) -> T:
        thread = threading.get_ident()
        self.threads.add(thread)
        try:
            if self.is_pulled:
                raise KeyboardInterrupt
            return code(*arguments)
        finally:
            self.threads.discard(thread)


_leashes = weakref.WeakValueDictionary[bytes, Leash]()


def interrupt(payload: bytes) -> None:
    if leash := _leashes.get(payload):
        leash.is_pulled = True
        for thread in list(leash.threads):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))
