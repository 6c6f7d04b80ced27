"""When a file or folder was made. Unlike its inode, that is not passed on to the next one."""

import os
import sys

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
# Linux's `struct statx` is laid out alike on every processor.
_SIZE, _MASK, _SECONDS, _NANOSECONDS = 256, slice(0, 4), slice(80, 88), slice(88, 92)


def birth_time(path: str) -> int:
    """In nanoseconds; 0 if the system or the disk does not say."""
    try:
        if sys.platform != "linux":
            return int(os.lstat(path).st_birthtime * 10**9)
        import ctypes  # On Linux, Python's `stat` leaves it out.

        found = ctypes.create_string_buffer(_SIZE)
        statx = ctypes.CDLL(None).statx
        statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found)
    except (AttributeError, ImportError, OSError):
        return 0
    mask, seconds, nanoseconds = (
        int.from_bytes(found.raw[field], sys.byteorder) for field in (_MASK, _SECONDS, _NANOSECONDS)
    )
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME else 0
