"""Whether a path fits some globs. Plain string work: no pattern of a skill's can be slow."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_MAX_DEPTH = 64


def matches_any(globs: list[list[str]], paths: list[str]) -> bool:
    """As the lines of a `.gitignore`, in any case. `memory.path_patterns` makes the pairs."""
    for path in map(str.lower, paths):
        possible = [glob for piece, glob in globs if piece in path]
        if possible and _is_chosen(possible, path):
            return True
    return False


def matches(glob: str, path: str) -> bool:
    return _is_chosen([glob], path)


def _is_chosen(globs: list[str], path: str) -> bool:
    """For the file and each folder above it, the last glob that fits decides."""
    names = path.split("/", _MAX_DEPTH)
    for depth in range(1, len(names) + 1):
        for glob in reversed(globs):
            bare = glob.removeprefix("!")
            if bare.endswith("/") and depth == len(names):
                continue
            anywhere = "" if "/" in bare.rstrip("/") else "**/"
            if fits_whole(anywhere + bare, names[:depth]):
                if bare == glob:
                    return True
                break
    return False


def fits_whole(glob: str, names: Sequence[str]) -> bool:
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    return _fits(parts, names, "**", _name_fits)


def _name_fits(pattern: str, name: str) -> bool:
    if "[" not in pattern and "\\" not in pattern:
        return _fits(pattern, name, "*", lambda wanted, found: wanted in ("?", found))
    import re  # Few globs get this far.
    from fnmatch import fnmatchcase

    def same(wanted: str, found: str) -> bool:
        if wanted[0] == "\\":
            return wanted[-1] == found
        return fnmatchcase(found, wanted.replace("[^", "[!"))

    return _fits(re.findall(r"\\.|\[[^]]*\]|.", pattern), name, "*", same)


def _fits(
    pattern: Sequence[str], items: Sequence[str], star: str, same: Callable[[str, str], bool]
) -> bool:
    """Only the last star is ever tried again, so the time is at most the two lengths' product."""
    wanted = found = 0
    retry = None
    while found < len(items):
        if wanted < len(pattern) and pattern[wanted] == star:
            wanted += 1
            retry = wanted, found
        elif wanted < len(pattern) and same(pattern[wanted], items[found]):
            wanted, found = wanted + 1, found + 1
        elif retry:
            wanted, found = retry = retry[0], retry[1] + 1
        else:
            return False
    return all(rest == star for rest in pattern[wanted:])
