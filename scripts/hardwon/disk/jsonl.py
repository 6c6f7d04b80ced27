"""JSON, and JSON Lines files that many processes append to.

Importing `json` imports `re`, which takes the recording hook past its aim in docs/benchmarks.md.
So this calls the same C code directly, and falls back on `json` if that ever fails.
"""

from __future__ import annotations

import fcntl
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    """The options that the C scanner reads from a `json.JSONDecoder`."""

    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_int = int
    parse_float = parse_constant = float


def loads(text: str) -> Any:
    try:
        from _json import make_scanner

        options: Any = _Defaults
        value, end = make_scanner(options)(text, 0)
        if not text[end:].strip():
            return value
    except Exception:
        pass  # Bad JSON, or an interpreter without that module: `json` reads it or says why not.
    import json

    return json.loads(text)


def dumps(value: object) -> str:
    try:
        from _json import encode_basestring, make_encoder

        shortcut: Any = make_encoder
        encode = shortcut(None, str, encode_basestring, None, ":", ",", False, False, False)
        return "".join(encode(value, 0))
    except (ImportError, TypeError):
        import json

        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def line(value: object) -> bytes:
    # Half of a surrogate pair is not UTF-8, and strict readers would drop the whole line.
    return dumps(value).encode("utf-8", "replace") + b"\n"


def append(path: str, lines: bytes) -> None:
    """Add whole lines. Parallel writers never interleave, and a torn last line harms no other."""
    while True:
        with open(path, "a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            status = os.fstat(file.fileno())
            if status.st_nlink == 0:
                continue  # Compressed or forgotten while we waited for the lock.
            torn = status.st_size and os.pread(file.fileno(), 1, status.st_size - 1) != b"\n"
            file.write(b"\n" + lines if torn else lines)
            return
