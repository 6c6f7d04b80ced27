"""What a confined command sees of this machine. Folders and variables are allowed by name."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from hardwon.base import snapshots

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store"),
    *("/snap", "/home/linuxbrew"),
)
SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
_HOME_TOOLCHAINS = (
    *(".cache", ".local/bin", ".local/lib", ".local/share/mise", ".config/mise", ".asdf"),
    *(".pyenv", ".virtualenvs", ".local/share/uv/python", ".local/share/uv/tools"),
    *(".local/share/virtualenvs", ".local/share/pipx", ".local/pipx", ".conda/envs"),
    *(".nvm", ".volta", ".bun", ".deno", ".npm/_cacache", ".npm/_npx", ".local/share/pnpm"),
    *(".local/share/fnm", ".yarn/berry/cache", "go/pkg", "go/bin", "sdk", ".cargo", ".rustup"),
    *(".m2/repository", ".gradle/caches", ".gradle/wrapper", ".sdkman", ".rbenv", ".gem"),
    *(".nuget/packages", ".dotnet", ".tool-versions"),
)
# These hold paths, and the paths are shown too.
_PATH_VARIABLES = (
    *("PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "XDG_CACHE_HOME", "JAVA_HOME", "NODE_PATH"),
    *("PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "UV_CACHE_DIR", "NVM_DIR"),
    *("GOROOT", "GOPATH", "GOMODCACHE", "GOCACHE", "CARGO_HOME", "RUSTUP_HOME", "GEM_HOME"),
    *("CARGO_TARGET_DIR", "VOLTA_HOME", "PNPM_HOME", "ASDF_DATA_DIR", "PLAYWRIGHT_BROWSERS_PATH"),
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
_SECRET_FILES = (
    *("token", "*_token", "*_tokens", "*-token", ".token", "credentials.toml", "auth.json"),
    *("auth.toml", ".secret*", ".claude.json", ".yarnrc.yml", "pip.conf"),
)
_SECRET_FOLDERS = (
    *(".ssh", ".aws", ".gnupg", ".docker", ".kube", ".direnv", ".terraform", "secrets", ".secret*"),
    *(".claude", "claude-cli*", "hardwon-handouts", "keyrings"),
    *("mozilla", "chromium", "google-chrome*", "thunderbird", "evolution"),
)
_PUBLIC_CERTIFICATES = ("cacert.pem", "cert.pem", "ca-bundle.pem")
# Under WSL, PATH lists dozens of Windows folders, which are slow to read and of no use.
_WINDOWS_DRIVES = "/mnt/?/*"
_SEARCH_DEPTH = 3
# These hold published code, where a `token` or a `test.key` is no secret.
_PUBLISHED = ("lib", "lib64", "bin", "pkg", "src", "include", "node_modules", "go-build", "uv")


def home() -> Path:
    return Path.home().resolve()


def variables() -> dict[str, str]:
    """The whole environment of a confined command."""
    kept = {n: os.environ[n] for n in (*_PATH_VARIABLES, *_PLAIN_VARIABLES) if n in os.environ}
    return {"PATH": os.defpath, "HOME": str(home())} | _OFFLINE | kept


def toolchains() -> list[Path]:
    """The usual places under the user's home, and those that their variables name."""
    found = [home() / name for name in _HOME_TOOLCHAINS]
    for name in _PATH_VARIABLES:
        for entry in map(Path, os.environ.get(name, "").split(os.pathsep)):
            if entry.is_absolute() and not (name == "PATH" and _is_on_windows(entry)):
                found.append(installation(entry))
                if name == "PATH" and not is_system(entry):
                    found += (installation(target.parent) for target in link_targets(entry))
    return found


def _is_on_windows(path: Path) -> bool:
    return fnmatchcase(str(path), _WINDOWS_DRIVES)


def installation(folder: Path) -> Path:
    """A `bin` folder's programs need the `lib` beside it, unless that is all of a home."""
    shared = folder.parent.resolve() in (home(), home() / ".local", *home().parents)
    return folder.parent if folder.name in ("bin", "shims") and not shared else folder


def link_targets(folder: Path) -> list[Path]:
    return [Path(os.path.realpath(entry)) for entry in entries(folder) if entry.is_symlink()]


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


def is_secret(path: Path) -> bool:
    name = path.name.lower()
    if os.path.isdir(path):
        return any(fnmatchcase(name, pattern) for pattern in _SECRET_FOLDERS)
    is_key = snapshots.is_key_file(name) and name not in _PUBLIC_CERTIFICATES
    return is_key or any(fnmatchcase(name, pattern) for pattern in _SECRET_FILES)


def secrets_in(folder: Path, depth: int = _SEARCH_DEPTH) -> Iterator[Path]:
    """Keys and logins near the top of a folder, which is where tools keep them."""
    for entry in entries(folder):
        if entry.is_symlink():
            continue  # Its target is out of sight, or is found where it lies.
        if is_secret(Path(entry)):
            yield Path(entry)
        elif depth > 1 and entry.is_dir() and entry.name not in _PUBLISHED:
            yield from secrets_in(Path(entry), depth - 1)


def entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as found:
        return list(found)
    return []
