"""Shows that a command is working, whenever it has been silent on a terminal for a while."""

import itertools
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SILENCE_SECONDS = 0.7  # With the start of Python and a frame, that makes a second.
_FRAME_SECONDS = 0.1
_BLANK = f"\r{' ' * 20}\r"  # Wide enough for the ^C that a terminal may have added.


class Spinner:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._silent_since = time.monotonic()  # So the time to load a command counts too.
        self._pauses = 0
        self._is_shown = False

    @contextmanager
    def running(self) -> Iterator[None]:
        if not _has_the_screen():
            yield
            return
        done = threading.Event()
        thread = threading.Thread(target=self._spin, args=(done,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self._erase()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the screen to something else: output, a question, an editor or a bar."""
        with self._lock:
            self._pauses += 1
            self._erase()
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                self._silent_since = time.monotonic()

    def _spin(self, done: threading.Event) -> None:
        frames = itertools.cycle("|/-\\")
        while not done.wait(_FRAME_SECONDS):
            with self._lock:
                if not self._pauses and time.monotonic() - self._silent_since > _SILENCE_SECONDS:
                    self._is_shown = True
                    _write(f"\r{next(frames)} Working")

    def _erase(self) -> None:
        if self._is_shown:
            self._is_shown = False
            _write(_BLANK)


def _has_the_screen() -> bool:
    """Not if a pager draws there, or the terminal cannot redraw a line."""
    on_terminal = all(stream and stream.isatty() for stream in (sys.stdout, sys.stderr))
    return on_terminal and os.environ.get("TERM") != "dumb"


def _write(text: str) -> None:
    with suppress(OSError):  # The terminal may have been closed.
        sys.stderr.write(text)
        sys.stderr.flush()


spinner = Spinner()
