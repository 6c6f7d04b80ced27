"""What stays hidden inside a folder that a replay is shown: keys, sockets and pipes.

A read-only mount does not stop a connection to a socket, or a write to a pipe.
"""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

from hardwon.masking import mask
from hardwon.masking.key_files import is_key_file
from hardwon.sandbox import allowlist


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


_SECRET_FILES = _any_of(
    *("token", "*_token", "*_tokens", "*-token", ".token", "credentials.toml", "auth.json"),
    *("auth.toml", ".secret*", ".claude.json", ".yarnrc.yml", "pip.conf"),
)
_SECRET_FOLDERS = _any_of(
    *(".ssh", ".aws", ".gnupg", ".docker", ".kube", ".direnv", ".terraform", "secrets", ".secret*"),
    *(".claude", "claude-cli*", "hardwon-handouts", "keyrings"),
)
_PUBLIC_CERTIFICATES = ("cacert.pem", "cert.pem", "ca-bundle.pem")
# These hold published code, where a `token` or a `test.key` is no secret. An `.env` still is.
_PACKAGES = ("node_modules", "site-packages", "dist-packages", "vendor", "__pypackages__", "Pods")
_PERSONAL = (".", "id_")
# In a toolchain these are nearly all of its files, and only its package manager writes to them.
_DOWNLOADS = _any_of(
    *(f"*/{name}" for name in (*_PACKAGES, "gems", "go-build", "_cacache", "rustlib")),
    *("*/lib/python[23].*", "*/share/doc", "*/registry/src", "*/pkg/mod", "*@v[0-9]*"),
    *("*/.m2/repository", "*/.gradle/caches", "*/.nuget/packages", "*/.pub-cache/hosted"),
    *("*/archive-v[0-9]*", "*/pnpm/store", "*/.bun/install/cache", "*conda*/pkgs", "*forge*/pkgs"),
)
# These choose versions and mirrors, so they are hidden only if they may hold a key too.
_TOOL_SETTINGS = _any_of("*cargo/config", "*cargo/config.toml", "*/.config/mise/*.toml")
_MAY_HOLD_A_KEY = re.compile(r"^[\s\[]*env\b|token|password|secret", re.MULTILINE | re.IGNORECASE)
_MAX_SETTINGS_BYTES = 1_000_000


def is_secret(path: Path) -> bool:
    return _is_key(path.name, os.path.isdir(path))


def search(top: Path, is_toolchain: bool) -> Iterator[Path]:
    """Everything to hide, at any depth. A link is passed over: it leads only to what is shown."""
    folders = [(str(top), False)] if top.is_dir() else []
    while folders:
        folder, is_published = folders.pop()
        if is_toolchain and _DOWNLOADS.match(folder):
            continue
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:
            if os.path.exists(folder):
                yield Path(folder)  # What cannot be listed may still be opened by name.
            continue
        holds_packages = os.path.basename(folder) in _PACKAGES
        for entry in entries:
            if entry.is_symlink():
                continue
            is_folder = entry.is_dir()
            in_package = is_published or (holds_packages and is_folder)
            is_suspect = not in_package or entry.name.startswith(_PERSONAL)
            if _is_channel(entry) or (is_suspect and _is_key(entry.name, is_folder)):
                yield Path(entry)
            elif is_folder:
                folders.append((entry.path, in_package))
            elif is_toolchain and _TOOL_SETTINGS.match(entry.path) and _may_hold_a_key(entry):
                yield Path(entry)


def open_sockets() -> set[Path]:
    """The sockets that the kernel lists. It finds those in folders too large to search."""
    found = set()
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_bytes().splitlines():
            name = os.fsdecode(line.split(maxsplit=7)[-1]) if line.strip() else ""
            with suppress(OSError, ValueError):
                if os.path.isabs(name) and stat.S_ISSOCK(os.stat(name).st_mode):
                    found.add(Path(name).resolve())
    return found


def at_most(limit: int, paths: Iterable[Path]) -> list[Path]:
    """As few paths as that, covering all of these: the fullest folders are hidden whole."""
    kept = allowlist.outermost(paths)
    while len(kept) > limit:
        below = Counter(folder for path in kept for folder in path.parents)
        enough = min(len(kept) - limit + 1, limit)
        deepest = max((f for f in below if below[f] >= enough), key=lambda f: len(f.parts))
        kept = allowlist.outermost([*kept, deepest])
    return kept


def _is_key(name: str, is_folder: bool) -> bool:
    name = name.lower()
    if is_folder:
        return bool(_SECRET_FOLDERS.match(name))
    is_key = is_key_file(name) and name not in _PUBLIC_CERTIFICATES
    return is_key or bool(_SECRET_FILES.match(name))


def _may_hold_a_key(settings: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        if settings.stat().st_size <= _MAX_SETTINGS_BYTES:
            text = Path(settings).read_text(encoding="utf-8", errors="replace")
            return bool(_MAY_HOLD_A_KEY.search(text)) or mask(text) != text
    return True


def _is_channel(entry: os.DirEntry[str]) -> bool:
    return not (entry.is_file() or entry.is_dir())
