"""A graph's input, and the sessions in which it is loaded."""

import atexit
import math
import os
from collections.abc import Mapping
from typing import Any

from pregolya import _native, options
from pregolya._listener import Listener
from pregolya.result import Result

NO_PROGRAM = (b"", "")


class Loaded:
    """The input, loaded with one set of options."""

    def __init__(
        self,
        tables: Mapping[str, Any],
        first_read: _native.FirstRead,
        settings: Mapping[str, Any],
        shows_progress: bool,
    ) -> None:
        self.settings, self.shows_progress, self.process = dict(settings), shows_progress, os.getpid()
        names = {role: table if isinstance(table, str) else f"<{role}>" for role, table in tables.items()}
        frames = [(names[role], table) for role, table in tables.items() if not isinstance(table, str)]
        threads, memory = settings.get("threads"), settings.get("memory")
        self.session = _native.Session(frames, first_read, threads, None if memory is None else str(memory))
        self.files = [
            *(f"--vertices={name}" for role, name in names.items() if role == "vertices"),
            "--",
            names["edges"],
        ]
        self.stats = self.run("load", {}).stats

    def run(self, command: str, own: Mapping[str, Any], program: tuple[bytes, str] = NO_PROGRAM) -> Result:
        listener = Listener(self.shows_progress)
        arguments = [command, *options.words({**self.settings, **own}), *self.files]
        try:
            rows, _, stats = self.session.run(arguments, program, listener)
        except KeyboardInterrupt:
            if program is not NO_PROGRAM:
                self._stop(program[0])
            raise
        finally:
            listener.clear()
        return Result(rows, stats)

    def _stop(self, payload: bytes) -> None:
        from pregolya._interrupts import interrupt

        interrupt(payload)
        # The process would abort if Python ended while one of the engine's threads is in it.
        if not self.session.wait(0.3):
            atexit.register(self.session.wait, math.inf)


class Loads:
    """The graph as its own options load it, and as the latest other options do."""

    def __init__(self, tables: Mapping[str, Any], settings: Mapping[str, Any], shows_progress: bool) -> None:
        self.tables = {
            role: options.whole_path(table) if isinstance(table, str) else table for role, table in tables.items()
        }
        self.settings, self.shows_progress = options.fixed(settings), shows_progress
        self.first_read = _native.FirstRead()
        self.loaded: dict[bool, Loaded] = {}
        self.stats = self.of({}).stats

    def of(self, changes: Mapping[str, Any]) -> Loaded:
        settings = options.fixed({**self.settings, **changes})
        is_own = settings == self.settings
        loaded = self.loaded.get(is_own)
        # A process that was forked has none of the threads or workers.
        if loaded is None or loaded.settings != settings or loaded.process != os.getpid():
            del loaded
            self.loaded.pop(is_own, None)
            loaded = self.loaded[is_own] = Loaded(self.tables, self.first_read, settings, self.shows_progress)
        return loaded
