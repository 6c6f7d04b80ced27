"""The lines of a trace file, plain or gzipped. A torn part costs only its own lines."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

_GZIP = 31  # zlib's name for the format.
_MEMBER = b"\x1f\x8b\x08\x00"  # How each part that Hardwon appends begins.
_STEP = 256
_LATEST = 10


def read(path: str) -> Iterator[bytes]:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in _unpacked(file.read()) if path.endswith(".gz") else file:
            yield line.rpartition(b"\0")[2]  # A power cut leaves zeros where a write was lost.


def latest(raw: str) -> Iterator[bytes]:
    """The lines of the last few sessions in `raw`."""
    with suppress(FileNotFoundError):
        paths = [os.path.join(raw, name) for name in os.listdir(raw)]
        for path in sorted(paths, key=os.path.getmtime, reverse=True)[:_LATEST]:
            yield from read(path)


def _unpacked(content: bytes) -> Iterator[bytes]:
    while content:
        member, text = zlib.decompressobj(_GZIP), b""
        with suppress(zlib.error):
            text = member.decompress(content)
        if member.eof:
            content = member.unused_data
        else:
            torn, start, rest = content[1:].partition(_MEMBER)
            text, content = _salvage(content[:1] + torn.rstrip(b"\0")), start + rest
        yield from text.split(b"\n")


def _salvage(torn: bytes) -> bytes:
    """In steps, because zlib drops all the output of a call that fails."""
    member, parts = zlib.decompressobj(_GZIP), []
    with suppress(zlib.error):
        for start in range(0, len(torn), _STEP):
            parts.append(member.decompress(torn[start : start + _STEP]))
    return b"".join(parts)
