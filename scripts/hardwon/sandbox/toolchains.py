"""Which of the user's folders a replay is shown: a known toolchain, or else the one program.

What lies around a program says nothing: a `bin` with a `lib` beside it is as often a project.
"""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from hardwon.disk import locations
from hardwon.sandbox import add_ons, allowlist, hiding

_USUAL_PLACES = (
    *(".local/lib", ".local/share/mise", ".config/mise", ".asdf", ".tool-versions"),
    *(".pyenv", ".virtualenvs", ".local/share/uv/python", ".local/share/uv/tools"),
    *(".local/share/virtualenvs", ".local/share/pipx", ".local/pipx", ".conda/envs"),
    *(".nvm", ".volta", ".bun", ".deno", ".npm/_cacache", ".npm/_npx", ".local/share/pnpm"),
    *(".local/share/fnm", ".yarn/berry/cache", "go/pkg", "go/bin", "sdk/go1*", ".cargo", ".rustup"),
    *(".m2/repository", ".gradle/caches", ".gradle/wrapper", ".sdkman", ".rbenv", ".gem"),
    *(".local/share/gem", ".rvm", ".nuget/packages", ".dotnet", ".ghcup", ".opam", ".pub-cache"),
)
# Below `~/.cache`, where editors and other programs also keep the text of other projects.
_CACHED_DOWNLOADS = (
    *("pypoetry", "node", "ms-playwright", "puppeteer", "Cypress", "prisma", "node-gyp"),
    *("huggingface", "torch", "bazelisk", "coursier"),
)
# These too, but their tools fail unless they can write to them.
_WORKING_CACHES = (
    *("pip", "uv", "pipenv", "pdm", "pre-commit", "go-build", "golangci-lint", "yarn", "pnpm"),
    *("deno", "composer", "zig"),
)
# A file that only such a toolchain has, in a folder that is the toolchain's alone.
_OWN_FOLDER_SIGNS = (
    *("libexec/pyenv", "libexec/rbenv", "libexec/nodenv", "libexec/goenv", "conda-meta"),
    *("pkg/tool/*/compile", "lib/jvm.cfg", "jre/lib/rt.jar", "bin/m2.conf"),
    *("lib/gradle-launcher-*.jar", "lib/kotlin-compiler.jar", "bin/cache/dart-sdk", "bin/yarn.js"),
    "nvvm/libdevice",
)
# The same, in a prefix. That can be any folder, even a project's top, so only its parts are shown.
_PREFIX_SIGNS = (
    *("pyvenv.cfg", "lib/python3*/os.py", "lib/python2*/os.py", "lib/pypy*/os.py"),
    *("include/node/node.h", "lib/ruby/*/rubygems.rb", "lib/rustlib", "lib/gcc", "lib/clang"),
    *("lib/erlang/erts-*", "lib/php/extensions", "share/cmake-*/Modules", "bin/dartaotruntime"),
)
# Variables that list folders to search, and what is searched for in each.
_SEARCHED = {
    "LD_LIBRARY_PATH": ("*.so", "*.so.*"),
    "PKG_CONFIG_PATH": ("*.pc",),
    "GOPATH": ("pkg/mod", "pkg/sumdb", "bin"),
}
# Under WSL, PATH lists dozens of Windows folders, which are slow to read and of no use.
_WINDOWS_DRIVES = "/mnt/?/*"


def find(variables: Mapping[str, str]) -> Iterator[Path]:
    """The files and folders that commands with these variables need. Some may not exist."""
    for pattern in _USUAL_PLACES:
        yield from allowlist.home().glob(pattern)
    yield from _caches(variables, (*_CACHED_DOWNLOADS, *_WORKING_CACHES))
    yield from _named(variables, *allowlist.TOOLCHAIN_VARIABLES)
    for name, patterns in _SEARCHED.items():
        for folder in _named(variables, name):
            if not allowlist.is_system(folder):
                yield from (path for pattern in patterns for path in folder.glob(pattern))
    for folder in (*_named(variables, "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"), *_system_libraries()):
        yield from add_ons.installation(folder)
    for folder in add_ons.folders():
        yield from _off_path(folder)
    for folder in _named(variables, "PYTHONPATH", "NODE_PATH"):
        yield from _packages_around(folder)
    for folder in _named(variables, "VIRTUAL_ENV"):
        yield from _installation(folder)
    for folder in (allowlist.home() / ".local/bin", *_named(variables, "PATH")):
        if not fnmatchcase(str(folder), _WINDOWS_DRIVES):
            yield from _programs_in(folder)


def working_caches(variables: Mapping[str, str]) -> set[Path]:
    """The caches that are better empty than read-only."""
    found = (*_caches(variables, _WORKING_CACHES), *_named(variables, "GOCACHE", "UV_CACHE_DIR"))
    return {Path(os.path.realpath(path)) for path in found}


def interpreter(venv: Path) -> Iterator[Path]:
    """What a venv's Python needs from outside the venv."""
    for home in map(Path, allowlist.values(venv / "pyvenv.cfg", "home")):
        for step in (*_steps(venv / "bin/python"), home / "python3"):
            if not step.is_relative_to(venv):
                yield step
                yield from _prefix(step.parent.parent)


def program(path: Path) -> Iterator[Path]:
    """A program, each link on the way to it, and its toolchain if it is part of one."""
    if _is_program(path):
        real = path.resolve()
        yield from _steps(path)
        yield from _packages_around(real)
        if real.parent != path.parent.resolve():
            yield from _installation(real.parent.parent)
            yield from add_ons.installation(real)


def _programs_in(folder: Path) -> Iterator[Path]:
    real = Path(os.path.realpath(folder))
    if allowlist.is_system(real):
        yield from (folder, *_started_from(real))
        return
    paths = [folder / entry.name for entry in allowlist.entries(folder)]
    for prefix in {folder.parent, real.parent}:
        yield from _installation(prefix)
    yield from add_ons.installation(real)
    # One mount does for a folder with nothing else in it. A link shows nothing by itself.
    if paths and all(path.is_symlink() or _is_program(path) for path in paths):
        yield folder
    for path in paths:
        yield from (*program(path), *_wrapped_by(path))


@cache
def _started_from(system_folder: Path) -> list[Path]:
    """What its links and scripts lead to under /opt and /usr. It holds thousands."""
    found: list[Path] = []
    for path in map(Path, allowlist.entries(system_folder)):
        found += program(path) if any(map(allowlist.is_add_on, _steps(path)[1:])) else []
        found += _wrapped_by(path)
    return found


def _wrapped_by(script: Path) -> Iterator[Path]:
    for named in add_ons.named_in(script):
        if named.suffix == ".jar" or _is_program(named):
            yield from (named, *program(named), *add_ons.installation(named))
            yield from _installation(named.parent.parent)
        elif os.path.isdir(named / "bin"):
            yield from (*_installation(named), *add_ons.installation(named))


def _off_path(folder: Path) -> Iterator[Path]:
    """A toolchain under /opt or /usr is often called by its full path, or found by a compiler."""
    yield from _installation(folder)
    for version in map(Path, allowlist.entries(folder)):
        # A venv further down is some project's own.
        if version.name not in add_ons.PREFIX_PARTS and not os.path.exists(version / "pyvenv.cfg"):
            yield from _prefix(version)
    is_library = os.path.isdir(folder / "include") and os.path.isdir(folder / "lib")
    if is_library or add_ons.has_compiled_program(folder / "bin"):
        yield from add_ons.parts(folder)


def _system_libraries() -> list[Path]:
    lines = (
        line.strip()
        for file in Path("/etc").glob("ld.so.conf.d/*.conf")
        for line in locations.read_line(str(file)).splitlines()
    )
    return [Path(line) for line in lines if os.path.isabs(line)]


def _installation(folder: Path) -> list[Path]:
    return [*_prefix(folder), *interpreter(folder)]


def _prefix(folder: Path) -> list[Path]:
    real = Path(os.path.realpath(folder))
    if real in allowlist.SHARED:
        return []
    # Much else is kept in the `share` of these two.
    is_shared = real in (allowlist.home(), allowlist.home() / ".local")
    if allowlist.is_system(real):
        return [folder]
    if not is_shared and _has_any(folder, _OWN_FOLDER_SIGNS):
        return [folder]
    if _has_any(folder, _PREFIX_SIGNS):
        return [
            folder / part for part in (("lib", "include") if is_shared else add_ons.PREFIX_PARTS)
        ]
    return []


def _packages_around(path: Path) -> list[Path]:
    folders = (*reversed(path.parents), path)
    return [f for f in folders if f.name in ("node_modules", "site-packages", "dist-packages")][:1]


def _steps(path: Path) -> list[Path]:
    steps = [path]
    while os.path.islink(path) and os.path.exists(path):
        path = Path(os.path.normpath(path.parent.resolve() / os.readlink(path)))
        if path in steps:
            break
        steps.append(path)
    return steps


def _is_program(path: Path) -> bool:
    is_runnable = os.path.isfile(path) and os.access(path, os.X_OK)
    return is_runnable and not hiding.is_secret(path.resolve())


def _has_any(folder: Path, patterns: tuple[str, ...]) -> bool:
    return os.access(folder, os.X_OK) and any(any(folder.glob(pattern)) for pattern in patterns)


def _caches(variables: Mapping[str, str], names: tuple[str, ...]) -> list[Path]:
    tops = (allowlist.home() / ".cache", *_named(variables, "XDG_CACHE_HOME"))
    return [top / name for top in tops for name in names]


def _named(variables: Mapping[str, str], *names: str) -> list[Path]:
    entries = (entry for name in names for entry in variables.get(name, "").split(os.pathsep))
    return [Path(entry) for entry in dict.fromkeys(entries) if os.path.isabs(entry)]
