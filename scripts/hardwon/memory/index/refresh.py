"""Keeping the files that hooks read in step with the memory. Every command passes through here."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hardwon import __version__, errorlog
from hardwon.disk import locations
from hardwon.live import index_file
from hardwon.memory.index import handouts as copies
from hardwon.store.files import Files
from hardwon.store.project import Project

# The scripts in `hooks/` read these two, to tell whether Python is needed.
WATCHWORDS = "cache/watchwords"
PARTS = "cache/parts"


def build_index(
    files: Files,
    project_folder: Path,
    handouts: Path | None = None,
    all_at_start: bool = False,
    seen_at: Path | None = None,
) -> list[str]:
    """Write what hooks read under `project_folder`, and return what was too damaged to go in.

    Copies for the agent go to `handouts`. With `all_at_start`, every skill is standing.
    A replay's agent finds the copies at another path, `seen_at`.
    """
    # Imported here, so that an index that is up to date costs neither pydantic nor YAML.
    from hardwon.memory.index.entries import Compiled
    from hardwon.memory.index.for_calls import watchwords

    folder = (handouts or copies.default_folder(project_folder)).absolute()
    compiled = Compiled(files, seen_at or folder, all_at_start)
    copies.write(folder, compiled.copies)
    locations.replace_file(str(project_folder / WATCHWORDS), watchwords(compiled.entries["calls"]))
    locations.replace_file(str(project_folder / PARTS), b"%d\n" % compiled.parts)
    locations.replace_file(
        str(project_folder / index_file.INDEX), index_file.pack(compiled.entries)
    )
    return compiled.damaged


def refresh_index(project: Project) -> None:
    """Put the memory on disk into force. If it is already, this costs a `stat` for each file."""
    stamp = str(project.cache / "index.stamp")
    memory = [project.path / name for name in index_file.MEMORY]
    derived = [project.path / name for name in (index_file.INDEX, WATCHWORDS, PARTS)]
    built = [*derived, copies.default_folder(project.path)]
    before = fingerprint(memory) + fingerprint(built)
    if before in (locations.read_line(stamp), fingerprint([]) * 2):
        return
    with project.locked():
        source = fingerprint(memory)
        if source == fingerprint([]):
            for path in derived:
                locations.remove_file(str(path))
            remove_handouts(project)
        else:
            for problem in build_index(project.files(), project.path):
                errorlog.log("skills", problem)
        locations.replace_file(stamp, (source + fingerprint(built)).encode())


def remove_handouts(project: Project) -> None:
    if (folder := copies.default_folder(project.path)).exists():
        shutil.rmtree(folder)


def fingerprint(paths: list[Path]) -> str:
    facts = [
        __version__,
        index_file.FORMAT,
        *sorted(f for path in paths for f in _facts(str(path))),
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _facts(top: str) -> Iterator[tuple[str, int, int, int]]:
    below = (os.path.join(parent, name) for parent, _, names in os.walk(top) for name in names)
    for path in below if os.path.isdir(top) else [top]:
        try:
            status = os.stat(path)
        except OSError:
            continue
        yield path, status.st_size, status.st_ctime_ns, status.st_ino
