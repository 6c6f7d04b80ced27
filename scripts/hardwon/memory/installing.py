"""Specialists and commands work only as files in the repository. This keeps those in step."""

from collections.abc import Container
from contextlib import suppress
from itertools import product
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.memory.agents import published_path, read_specialists
from hardwon.memory.commands import command_texts, installed_path
from hardwon.store.files import Files
from hardwon.text import read_text


def install(
    files: Files, checkouts: list[Path], previous: Files | None, earlier: Container[str] = ()
) -> list[Path]:
    """Make `.claude/` follow the change from `previous` to `files`, and return what changed.

    Call it before `files` is committed, while `previous` still reads the old memory. With no
    `previous`, every specialist is new. If a person's file is in the way, nothing is touched.
    The texts `earlier` are Hardwon's too.
    """
    old, new = (installed(previous), installed(files)) if previous else ({}, _specialists(files))
    changes: dict[Path, str | None] = {}
    for worktree, name in product(checkouts, sorted(old.keys() | new.keys())):
        if old.get(name) == new.get(name):
            continue
        path = worktree / name
        if not path.parent.resolve().is_relative_to(worktree.resolve()):
            raise HardwonError(
                f"{path.parent} is a link that leads out of {worktree}, so Hardwon does not "
                "write there. Make it a real folder, and try again."
            )
        found = read_text(path) if path.is_file() else None
        if found == new.get(name):
            continue
        is_ours = found and (found == old.get(name) or found in earlier)
        if path.is_symlink() or (path.exists() and not is_ours):
            raise HardwonError(
                f"{path} {'was edited by hand' if name in old else 'is not from Hardwon'}, so "
                "nothing was changed. Move it away or rename it, and try again."
            )
        changes[path] = new.get(name)
    for path, text in changes.items():
        if text is not None:
            locations.replace_file(str(path), text.encode())
            continue
        path.unlink()
        if path.name == "SKILL.md":
            with suppress(OSError):  # The user has something else there.
                path.parent.rmdir()
                path.parents[1].rmdir()
    return list(changes)


def installed(files: Files) -> dict[str, str]:
    """Each text, by its path from the top of a checkout."""
    commands = {installed_path(name): text for name, text in command_texts(files).items()}
    return _specialists(files) | commands


def _specialists(files: Files) -> dict[str, str]:
    return {str(published_path(Path(), s.name)): s.render() for s in read_specialists(files)}
