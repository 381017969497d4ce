"""Shows what a run says, and how far it has come."""

import html
import logging
import sys
import time
from typing import Any

log = logging.getLogger("pregolya")

# A run that is over sooner shows no progress.
QUIET_SECONDS = 1.0
PLAIN_SECONDS = 10


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Listener:
    """A bar in a notebook, a line that changes on a terminal, and otherwise a line now and then."""

    def __init__(self, shows_progress: bool) -> None:
        self.shows_progress = shows_progress
        self.next = time.monotonic() + QUIET_SECONDS
        self.bar: Any = None
        self.has_line = self.has_waited = False

    def say(self, line: str, matters: bool) -> None:
        if matters:
            self.clear()
        log.log(logging.WARNING if matters else logging.INFO, "%s", line)

    def progress(self, line: str, share: float | None) -> None:
        if not self.shows_progress or time.monotonic() < self.next:
            return
        self.next = time.monotonic() + 0.25
        if _in_notebook():
            value = "" if share is None else f' value="{share:.3f}"'
            self._display({"text/html": f"<progress{value}></progress> {html.escape(line)}", "text/plain": line})
        elif sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
            self.has_line = True
        else:
            self.next += PLAIN_SECONDS
            if self.has_waited:
                print(line, file=sys.stderr, flush=True)
            self.has_waited = True

    def _display(self, content: dict[str, str]) -> None:
        if self.bar is None:
            self.bar = sys.modules["IPython"].display.display(content, raw=True, display_id=True)
        else:
            self.bar.update(content, raw=True)

    def clear(self) -> None:
        if self.bar is not None:
            self._display({"text/html": "", "text/plain": ""})
        if self.has_line:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self.has_line = False
