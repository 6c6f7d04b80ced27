"""JSON Lines files that many processes append to."""

import fcntl
import json
import os


def line(value: object) -> bytes:
    text = json.dumps(
        value, ensure_ascii=False, separators=(",", ":"), default=str, allow_nan=False
    )
    # Half of a surrogate pair is not UTF-8, and strict readers would drop the whole line.
    return text.encode("utf-8", "replace") + b"\n"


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
