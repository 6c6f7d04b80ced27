"""Telling toolchains from projects under /opt and /usr, where both are kept.

A folder there is shown only for a reason, such as a program on PATH that lies in it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hardwon.sandbox import allowlist

PREFIX_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
_SOURCES = (Path("/usr/src"), Path("/usr/local/src"))
_PROJECT_SIGNS = (
    *(".git", ".hg", ".svn", ".gitignore", ".env", ".claude", "CLAUDE.md", "AGENTS.md"),
    *("package.json", "deno.json", "pyproject.toml", "setup.py", "requirements.txt", "manage.py"),
    *("Gemfile", "go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "mix.exs"),
    *("composer.json", "Makefile", "CMakeLists.txt", "Dockerfile", "docker-compose.yml"),
)
_BUILT = ("*.jar", "lib/*.jar", "lib/*.so*")
_NAMED_PATH = re.compile(rb"(?<![\w/.])/(?:opt|usr)/[\w.+@/-]+")
_WRAPPER_BYTES = 4096


def installation(path: Path) -> list[Path]:
    """What belongs with a program or a library, or a folder of them. Nothing, in a project."""
    real = Path(os.path.realpath(path))
    folder = real if os.path.isdir(real) else real.parent
    top = next((f.parent for f in (folder, *folder.parents) if f.name in PREFIX_PARTS), folder)
    if not allowlist.is_add_on(top):
        top = folder
    if not allowlist.is_add_on(top) or _is_in_project(top):
        return []
    # Scripts may be anyone's, and a venv is often made at the top of a project.
    is_built = any(any(top.glob(pattern)) for pattern in _BUILT) or has_compiled_program(folder)
    if not is_built or os.path.exists(top / "pyvenv.cfg"):
        return parts(top)
    entries = [*map(Path, allowlist.entries(top))]
    kept = [entry for entry in entries if entry.name in PREFIX_PARTS or not _holds_project(entry)]
    return [top] if kept == entries else [entry for entry in kept if not entry.is_symlink()]


def parts(top: Path) -> list[Path]:
    return [] if _is_in_project(top.resolve()) else [top / part for part in PREFIX_PARTS]


def folders() -> list[Path]:
    """Those that lie directly in /opt, /usr and /usr/local."""
    found = (Path(entry) for top in allowlist.SHARED for entry in allowlist.entries(top))
    return [f for f in found if allowlist.is_add_on(f) and os.path.isdir(f)]


def named_in(script: Path) -> Iterator[Path]:
    """The files and folders there that a wrapper names, or a script's first line."""
    if (text := _start(script, _WRAPPER_BYTES)).startswith(b"#!"):
        named = {Path(os.path.normpath(path.decode())) for path in _NAMED_PATH.findall(text)}
        yield from (path for path in named if allowlist.is_add_on(path) and os.path.exists(path))


def has_compiled_program(folder: Path) -> bool:
    files = (Path(entry) for entry in allowlist.entries(folder) if not entry.is_symlink())
    return any(_start(file, 4) == b"\x7fELF" for file in files)


def is_project(folder: Path) -> bool:
    return any(os.path.lexists(folder / sign) for sign in _PROJECT_SIGNS)


def _is_in_project(folder: Path) -> bool:
    around = filter(allowlist.is_add_on, (folder, *folder.parents))
    return allowlist.within(folder, _SOURCES) or any(map(is_project, around))


def _holds_project(folder: Path) -> bool:
    below = (Path(entry) for entry in allowlist.entries(folder) if entry.is_dir())
    return folder.name == "src" or any(map(is_project, (folder, *below)))


def _start(file: Path, size: int) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return content.read(size)
    return b""
