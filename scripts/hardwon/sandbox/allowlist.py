"""The system folders and the variables that a confined command sees, each allowed by name."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hardwon.base import locations

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store"),
    *("/snap", "/home/linuxbrew"),
)
SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
# Each names the folder of a toolchain or its cache, which is shown whole.
TOOLCHAIN_VARIABLES = (
    *("JAVA_HOME", "CONDA_PREFIX", "PYENV_ROOT", "UV_CACHE_DIR", "NVM_DIR", "GOROOT", "GOMODCACHE"),
    *("GOCACHE", "CARGO_HOME", "RUSTUP_HOME", "GEM_HOME", "CARGO_TARGET_DIR", "VOLTA_HOME"),
    *("PNPM_HOME", "ASDF_DATA_DIR", "PLAYWRIGHT_BROWSERS_PATH"),
)
# These can name any folder, so `toolchains` picks what is shown of it.
_PATH_VARIABLES = (
    *("PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "XDG_CACHE_HOME", "NODE_PATH", "PYTHONPATH"),
    *("VIRTUAL_ENV", "GOPATH"),
)
_PLAIN_VARIABLES = (
    *("USER", "LOGNAME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "CC", "CXX", "NODE_ENV"),
    *("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOFLAGS", "GO111MODULE", "CGO_ENABLED"),
)
# With no network, these make package managers use what is cached instead of retrying.
_OFFLINE = {
    "UV_OFFLINE": "1",
    "PIP_RETRIES": "0",
    "npm_config_offline": "true",
    "GOPROXY": "off",
    "CARGO_NET_OFFLINE": "true",
}


def home() -> Path:
    return Path.home().resolve()


def variables() -> dict[str, str]:
    """The whole environment of a confined command."""
    names = (*TOOLCHAIN_VARIABLES, *_PATH_VARIABLES, *_PLAIN_VARIABLES)
    kept = {name: os.environ[name] for name in names if name in os.environ}
    return {"PATH": os.defpath, "HOME": str(home())} | _OFFLINE | kept


def is_system(path: Path) -> bool:
    return within(path, map(Path, SYSTEM))


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept


def values(file: Path, key: str) -> list[str]:
    """From a file of `key = value` lines, which may be missing."""
    pairs = (line.partition("=") for line in locations.read_line(str(file)).splitlines())
    return [value.strip() for name, _, value in pairs if name.strip() == key]


def entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as found:
        return list(found)
    return []
