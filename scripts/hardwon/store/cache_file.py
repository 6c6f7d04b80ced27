"""A cache file with a checksum. One that is missing, damaged or out of date reads as empty."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import orjson

from hardwon.disk.locations import replace_file


def load(path: Path, source: int) -> dict[str, Any]:
    """`source` is a checksum of all that the entries were derived from."""
    with suppress(OSError):
        seal, _, content = path.read_bytes().partition(b"\n")
        if seal == _seal(content, source):
            entries: dict[str, Any] = orjson.loads(content)
            return entries
    return {}


def save(path: Path, source: int, entries: dict[str, Any]) -> None:
    content = orjson.dumps(entries)
    with suppress(OSError):  # A full or read-only store can still be read, only more slowly.
        replace_file(str(path), _seal(content, source) + b"\n" + content, sync=False)


def _seal(content: bytes, source: int) -> bytes:
    return b"%08x" % crc32(content, source)
