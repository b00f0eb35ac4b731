"""Standard error as a place for a status line, and for ordinary lines above it."""

import os
import stat
import sys
import threading
from contextlib import suppress
from typing import Any


class Screen:
    """With `live`, the status line is drawn in place, and taken away whenever anything else is printed."""

    def __init__(self) -> None:
        self._stream = sys.stderr
        self._lock = threading.RLock()
        self._drawn = 0
        self._mid_line = False
        self._diverted: dict[str, _Above] = {}
        self._notebook = type(self._stream).__module__.startswith("ipykernel")
        self.terminal = _is_terminal(self._stream) and os.environ.get("TERM") != "dumb"
        # A program that reads the pipe, such as jq, prints to this terminal at moments that we cannot know.
        self.live = self._notebook or (self.terminal and not _is_pipe(sys.stdout))

    @property
    def width(self) -> int:
        """How many characters a line can hold without wrapping."""
        with suppress(OSError, ValueError):
            return (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1
        return 100

    def open(self) -> None:
        """Until `close`, whatever Python prints to this terminal goes above the status line."""
        for name in ("stdout", "stderr") if self.live and not self._notebook else ():
            if _is_terminal(stream := getattr(sys, name)):
                self._diverted[name] = _Above(stream, self)
                setattr(sys, name, self._diverted[name])

    def close(self) -> None:
        self.draw("")
        for name, diverted in self._diverted.items():
            if getattr(sys, name) is diverted:
                setattr(sys, name, diverted.stream)
        self._diverted.clear()

    def draw(self, status: str) -> None:
        """Put `status` in place of the last one. Spaces rub that out, as a notebook has no other eraser."""
        with self._lock:
            if (status or self._drawn) and not self._mid_line:
                status = status[: self.width]
                self._write(f"\r{status.ljust(min(self._drawn, self.width))}" + ("" if status else "\r"))
                self._drawn = len(status)

    def print(self, line: str) -> None:
        with self._lock:
            self.draw("")
            self._write("\n" * self._mid_line + line + "\n")
            self._mid_line = False

    def pass_on(self, stream: Any, data: Any) -> Any:
        """Write someone else's text or bytes."""
        with self._lock:
            self.draw("")
            written = stream.write(data)
            stream.flush()
            if len(data):
                self._mid_line = data[-1] not in ("\n", ord("\n"))
            return written

    def _write(self, text: str) -> None:
        # A display that is gone, as after a hang-up, is no reason to fail the crawl.
        with suppress(OSError, ValueError, AttributeError):
            self._stream.write(text)
            self._stream.flush()


class _Above:
    """Stands in for a stream that shares the terminal, at each of its layers."""

    def __init__(self, stream: Any, screen: Screen) -> None:
        self.stream = stream
        self._screen = screen

    def write(self, data: Any) -> Any:
        return self._screen.pass_on(self.stream, data)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.stream, name)
        return _Above(value, self._screen) if name in ("buffer", "raw") else value


def _is_terminal(stream: Any) -> bool:
    with suppress(AttributeError, ValueError):
        return bool(stream.isatty())
    return False


def _is_pipe(stream: Any) -> bool:
    with suppress(AttributeError, ValueError, OSError):
        return stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
    return False
