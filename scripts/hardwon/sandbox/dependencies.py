"""What a working tree needs that no snapshot holds: installed packages and build output."""

import os
from collections.abc import Iterator
from pathlib import Path

from hardwon.disk import locations
from hardwon.sandbox import allowlist, hiding, working_copy
from hardwon.store.trees import Listing

_PACKAGE_FOLDERS = ("node_modules", ".venv", "venv", "vendor", ".tox", ".nox", "__pypackages__")
# These remember later versions of the code, and are rebuilt at no cost.
_STALE = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".idea", ".vscode")
_FIT_SAMPLE = 200


def fits(folder: Path, files: Listing) -> bool:
    """Whether `folder` is a checkout of the project that these files are from."""
    sample = list(files)[:: len(files) // _FIT_SAMPLE + 1]
    return 2 * sum(os.path.lexists(folder / path) for path in sample) > len(sample)


def find(copy: Path, source: Path) -> list[Path]:
    """The files and folders, relative to `source`, that the copy borrows from it."""
    found = map(Path, working_copy.ignored(copy, source, (f"{name}/" for name in _PACKAGE_FOLDERS)))
    wanted = [
        path
        for path in allowlist.outermost(found)
        if path.name not in _STALE
        and (copy / path.parent).is_dir()
        and not hiding.is_secret(source / path)
        and (is_packages(source / path) or not working_copy.is_withheld(str(path)))
        and not _holds_checkout(source / path)
    ]
    return [
        path
        for path in allowlist.outermost([*wanted, *_submodules(copy, source)])
        if (copy / path.parent).resolve() == copy / path.parent and not os.path.lexists(copy / path)
    ]


def is_packages(folder: Path) -> bool:
    return folder.name in _PACKAGE_FOLDERS or (folder / "pyvenv.cfg").is_file()


def linked(folder: Path) -> Iterator[Path]:
    """The folders of the editable and linked packages that are installed in `folder`."""
    for file in folder.glob("lib/python*/site-packages/*.pth"):
        yield from (
            Path(line) for line in locations.read_line(str(file)).splitlines() if line[:1] == "/"
        )
    if folder.name == "node_modules":
        for scope in (folder, *folder.glob("@*")):
            links = (entry for entry in allowlist.entries(scope) if entry.is_symlink())
            yield from (Path(os.path.realpath(link)) for link in links)


def _holds_checkout(folder: Path) -> bool:
    """Another worktree has the future in it."""
    nested = (folder, *map(Path, allowlist.entries(folder)))
    return not is_packages(folder) and any(os.path.isfile(path / ".git") for path in nested)


def _submodules(copy: Path, source: Path) -> Iterator[Path]:
    for path in map(Path, allowlist.values(copy / ".gitmodules", "path")):
        if not (path.is_absolute() or ".." in path.parts) and (source / path / ".git").exists():
            yield path
