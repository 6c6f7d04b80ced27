"""Copies that the agent may read, since the store is fenced: long rules, and skills' files."""

import os
import sys
from pathlib import Path
from zlib import crc32

from hardwon.disk import locations

RULES = "rules"  # Holds every copy, so that tidying up never reaches anything else.


def default_folder(project_folder: Path) -> Path:
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or usual).expanduser()
    # Two stores may hold the same project.
    store = crc32(os.fsencode(project_folder.parent))
    return cache.absolute() / "hardwon-handouts" / f"{project_folder.name}-{store:08x}"


def write(folder: Path, copies: dict[str, bytes]) -> None:
    """Write `copies` by their paths in `folder`, and remove those of rules that are gone."""
    if copies:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for found in sorted((folder / RULES).rglob("*"), reverse=True):
        if found.is_dir() and not found.is_symlink():
            if not any(found.iterdir()):
                found.rmdir()
        elif found.relative_to(folder).as_posix() not in copies:
            found.unlink()
    for path, content in copies.items():
        copy = folder / path
        if not copy.is_file() or copy.read_bytes() != content:
            locations.replace_file(str(copy), content)
            if content.startswith(b"#!"):
                copy.chmod(0o700)
