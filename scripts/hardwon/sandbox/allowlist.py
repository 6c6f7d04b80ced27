"""The system folders and the variables that a confined command sees, each allowed by name."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from hardwon.disk import locations

# These hold projects as well as programs, so none is shown whole.
SHARED = (Path("/opt"), Path("/usr"), Path("/usr/local"))
_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libx32")
_OF_USR = (*_PROGRAMS, "libexec", "include", "share", "etc", "games", "man", "ssl")
USR = tuple(f"{top}/{name}" for top in ("/usr", "/usr/local") for name in _OF_USR)
SYSTEM = (
    *USR,
    *(f"/{name}" for name in (*_PROGRAMS, "etc", "sys")),
    *("/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store"),
    *("/snap", "/home/linuxbrew"),
)
SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private"),
    "/usr/local/ssl/private",
)
_CHECKOUT_DEPTH = 3
# Each names the folder of a toolchain or its cache, which is shown whole.
TOOLCHAIN_VARIABLES = (
    *("JAVA_HOME", "CONDA_PREFIX", "PYENV_ROOT", "UV_CACHE_DIR", "NVM_DIR", "GOROOT", "GOMODCACHE"),
    *("GOCACHE", "CARGO_HOME", "RUSTUP_HOME", "GEM_HOME", "CARGO_TARGET_DIR", "VOLTA_HOME"),
    *("PNPM_HOME", "ASDF_DATA_DIR", "PLAYWRIGHT_BROWSERS_PATH", "RBENV_ROOT", "SDKMAN_DIR"),
    *("ANDROID_HOME", "DOTNET_ROOT", "CUDA_HOME", "VCPKG_ROOT", "EMSDK"),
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
    return within(path, SYSTEM) and not within(path, checkouts())


def is_add_on(path: Path) -> bool:
    """Whether it is below /opt or /usr, and is neither the system's nor in a home there."""
    tops = [os.path.realpath(top) for top in SHARED]
    if not within(path, (*SHARED, *tops)) or path in SHARED or str(path) in tops:
        return False
    return not (is_system(path) or (within(home(), tops) and within(path, [home()])))


@cache
def checkouts() -> list[Path]:
    """The repositories inside the system's folders, such as a site in /usr/share/nginx."""

    def below(folder: str, depth: int) -> Iterator[Path]:
        found = [entry for entry in entries(Path(folder)) if entry.is_dir(follow_symlinks=False)]
        for entry in (e for e in found if not e.name.endswith(("node_modules", "-packages"))):
            if os.path.lexists(f"{entry.path}/.git"):
                yield Path(entry)
            elif depth > 1:
                yield from below(entry.path, depth - 1)

    return [path for top in USR if not os.path.islink(top) for path in below(top, _CHECKOUT_DEPTH)]


def within(path: Path, folders: Iterable[Path | str]) -> bool:
    """By their text, which is fast enough for every program on PATH."""
    return f"{path}/".startswith(tuple(str(folder).rstrip("/") + "/" for folder in folders))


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
