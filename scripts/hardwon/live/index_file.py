"""The index as a file: a hash table on disk, so that a hook reads only the entries that it needs.

The file is a first line, a checksum, the number of buckets, where each bucket starts, and the
buckets, each a JSON object. `memory/index/entries.py` says what the entries are.
"""

from __future__ import annotations

import os
from zlib import crc32

from hardwon.disk import jsonl

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INDEX = "cache/index"
MEMORY = ("skills", "agents", "routing.md")  # What the index is made from.
FORMAT = b"hardwon index 2\n"
_WORD = 4
_TABLE = len(FORMAT) + 2 * _WORD


class Index:
    """A missing or damaged index reads as an empty one, and is false."""

    def __init__(self, project: str) -> None:
        self._buckets = 0
        try:
            self._file = os.open(os.path.join(project, INDEX), os.O_RDONLY)
        except OSError:
            self._file = -1
            return
        self._size = os.fstat(self._file).st_size
        head = os.pread(self._file, _TABLE, 0)
        if len(head) == _TABLE and head.startswith(FORMAT):
            self._buckets = _number(head[-_WORD:])

    def __enter__(self) -> Index:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file >= 0:
            os.close(self._file)

    def __bool__(self) -> bool:
        return self._buckets > 0

    def get(self, key: str, default: Any = None) -> Any:
        if not self:
            return default
        span = os.pread(self._file, 2 * _WORD, _TABLE + _WORD * _bucket(key, self._buckets))
        start, end = _number(span[:_WORD]), _number(span[_WORD:])
        if not start < end <= self._size:
            return default
        try:
            return jsonl.loads(os.pread(self._file, end - start, start).decode()).get(key, default)
        except (ValueError, AttributeError):
            return default

    def is_whole(self) -> bool:
        if not self:
            return False
        content = os.pread(self._file, self._size, len(FORMAT))
        return _number(content[:_WORD]) == crc32(memoryview(content)[_WORD:])


def index_is_missing(project_folder: str) -> bool:
    """Whether there is memory that hooks cannot hand over until the index is built again."""
    with Index(project_folder) as index:
        if index.is_whole():
            return False
    for name in MEMORY:
        path = os.path.join(project_folder, name)
        if os.path.isfile(path) or any(names for _, _, names in os.walk(path)):
            return True
    return False


def pack(entries: dict[str, Any]) -> bytes:
    buckets: list[dict[str, Any]] = [{} for _ in range(len(entries) + 1)]
    for key, value in entries.items():
        buckets[_bucket(key, len(buckets))][key] = value
    lines = [jsonl.line(bucket) if bucket else b"" for bucket in buckets]
    starts = [_TABLE + _WORD * (len(lines) + 1)]
    for line in lines:
        starts.append(starts[-1] + len(line))
    content = b"".join([*map(_word, [len(lines), *starts]), *lines])
    return FORMAT + _word(crc32(content)) + content


def _bucket(key: str, buckets: int) -> int:
    return crc32(key.encode("utf-8", "replace")) % buckets


def _word(number: int) -> bytes:
    return number.to_bytes(_WORD, "little")


def _number(word: bytes) -> int:
    return int.from_bytes(word, "little")
