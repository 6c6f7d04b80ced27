"""Starting Claude Code inside our sandbox, with its own sandbox around the agent's commands.

Claude Code needs the network and its login, so there are two walls. The outer one, ours, shows it
the copy in place of the checkout. The inner one, its own, takes the network, the login and the
variables away from the agent. Between them run our hooks, from files that are read-only.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hardwon.disk import locations
from hardwon.errors import ModelUnavailable
from hardwon.live.session import REPLAY_VARIABLE
from hardwon.model.host import claude_binary
from hardwon.sandbox import allowlist, working_copy
from hardwon.sandbox.bubblewrap import bubblewrap, own_folders, system_path, system_program
from hardwon.sandbox.temp_folders import remove
from hardwon.sandbox.toolchains import working_caches
from hardwon.sandbox.workspace import Workspace

_OURS = Path("/run/hardwon")
# The model is told what its sandbox allows. Fixed paths keep that text, and so its cache.
HANDOUTS = Path("/run/handouts")
_CLAUDE = Path("/run/claude/claude")
_TEMPORARY = "/var/tmp"
# What a run writes to Claude Code's folder, apart from a renewed login.
_CLAUDE_STATE = (
    *("projects", "sessions", "session-env", "shell-snapshots", "plugins", "backups", "debug"),
    *("rm-guard", "telemetry", "child-logs", "file-history"),
)
_CLOUD_LOGINS = (".aws", ".azure", ".config/gcloud")
_LOGIN_FILE_VARIABLES = (
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"),
    "AWS_WEB_IDENTITY_TOKEN_FILE",
)
# Through these, a program between the walls would load code from where the agent can write.
_LOADERS = ("BASH_ENV", "ENV", "ZDOTDIR", "LD_PRELOAD", "LD_LIBRARY_PATH", "NODE_OPTIONS")
# A bare Read, Write or Edit here would reach past the copy.
_FLAGS = ("--permission-mode=acceptEdits", "--allowedTools=Bash", "--strict-mcp-config")


@dataclass(frozen=True)
class Launcher:
    script: Path  # Takes Claude Code's arguments.
    settings: dict[str, Any]


def hooks_project(workspace: Workspace) -> Path:
    """The throwaway project folder that our hooks hand over from, and record into."""
    return workspace.sandbox.scratch / "hooks/project"


def handouts(workspace: Workspace) -> Path:
    return workspace.sandbox.scratch / "handouts"


def make_launcher(
    workspace: Workspace, environment: dict[str, str], needs_home: bool = False
) -> Launcher:
    """`environment` is what the launcher will get. `needs_home`: signing in runs a command."""
    sandbox = workspace.sandbox
    home = allowlist.home()
    for folder in (hooks_project(workspace), handouts(workspace)):
        folder.mkdir(parents=True, exist_ok=True)
    login, login_mounts = _login(environment)
    ours, plugin = _our_files(workspace)
    words = [bubblewrap(), "--unshare-user", "--unshare-pid", "--die-with-parent", "--new-session"]
    words.append("--as-pid-1")  # So that all it started has ended by the time it has.
    # The kernel lets root start the inner sandbox only with this one privilege.
    words += ["--cap-drop", "ALL", *(["--cap-add", "CAP_SETFCAP"] if os.getuid() == 0 else [])]
    words += sandbox.mounts("agent", needs_home, _freeze_settings(workspace))
    words += [*login_mounts, *ours, "--chdir", str(workspace.folder)]
    for name in (*_LOADERS, "XDG_CACHE_HOME", *(n for n in environment if n.startswith("GIT_"))):
        words += ["--unsetenv", name]
    path = [str(_OURS / "bin"), system_path()]
    for name, value in {
        "PATH": os.pathsep.join(path),
        "HOME": str(home),
        "SHELL": system_program("bash") or "/bin/sh",
        # Apart from /tmp, where the agent may write.
        "TMPDIR": _TEMPORARY,
        "CLAUDE_CODE_TMPDIR": _TEMPORARY,
        "CLAUDE_ENV_FILE": str(_OURS / "preamble.sh"),
        "HARDWON_HOME": str(_OURS / "state/home"),
        REPLAY_VARIABLE: str(_OURS / "state/project"),
    }.items():
        words += ["--setenv", name, value]
    words += ["--", str(_CLAUDE), *_FLAGS, f"--plugin-dir={plugin}"]
    if workspace.folder != sandbox.place:
        words.append(f"--add-dir={sandbox.place}")

    launcher = sandbox.scratch / "claude"
    # The SDK asks for the version first, which needs no mounts.
    version = f'[ "$1" = -v ] && exec {shlex.quote(str(claude_binary()))} -v'
    _script(launcher, f'{version}\nexec {shlex.join(words)} "$@"')
    return Launcher(launcher, _settings(workspace, environment, login, needs_home))


def _settings(
    workspace: Workspace, names: Iterable[str], login: list[Path], needs_home: bool
) -> dict[str, Any]:
    sandbox = workspace.sandbox
    toolchains = [x.target for x in sandbox.layers if not x.target.is_relative_to(sandbox.place)]
    # A sign-in command runs between the walls, and may be one of a toolchain's programs.
    caches = working_caches(sandbox.variables)
    writable = [p for p in toolchains if not needs_home or p in caches or "cache" in p.name.lower()]
    private = [*login, _OURS]
    readable = [*toolchains, HANDOUTS, *map(Path, allowlist.USR), Path(_TEMPORARY)]
    # With a checkout below /tmp, the agent could otherwise move it aside and put up another.
    in_tmp = (p for p in (sandbox.place, allowlist.home()) if p.is_relative_to("/tmp"))
    own = own_folders() if needs_home else [allowlist.home()]
    covered = {*own, *(Path(*path.parts[:3]) for path in in_tmp)} - {sandbox.place}
    writable = [path for path in writable if not allowlist.is_add_on(path)]
    allowed = {*allowlist.variables(), "PWD", "SHELL", "TMPDIR"}
    denied = {*names, "HARDWON_HOME", REPLAY_VARIABLE} - allowed
    return {
        "sandbox": {
            "enabled": True,
            "failIfUnavailable": True,
            "autoAllowBashIfSandboxed": True,
            "allowUnsandboxedCommands": False,
            "network": {"allowedDomains": [], "strictAllowlist": True},
            "filesystem": {
                "denyRead": [str(path) for path in (*sorted(covered), *private)],
                "allowRead": [str(path) for path in toolchains if path not in writable],
                "allowWrite": [str(path) for path in (*writable, sandbox.place, "/tmp")],
            },
            "credentials": {
                "envVars": [
                    {"name": name, "mode": "deny"}
                    for name in sorted(denied)
                    if name.isidentifier() and name.isascii()
                ]
            },
        },
        "permissions": {
            "allow": [f"Read(/{path}/**)" for path in readable],
            "deny": [f"Read(/{path}{below})" for path in private for below in ("", "/**")],
        },
    }


def _login(environment: dict[str, str]) -> tuple[list[Path], list[str]]:
    """The files that Claude Code signs in with, and the options that show them to it."""
    home = allowlist.home()
    folder = Path(environment.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    named = (Path(environment[name]) for name in _LOGIN_FILE_VARIABLES if environment.get(name))
    clouds = _CLOUD_LOGINS if any(n.startswith("CLAUDE_CODE_USE_") for n in environment) else ()
    files = [home / ".claude.json", *(home / name for name in clouds), *named]
    files = [p for p in files if p.is_absolute() and p.exists() and not allowlist.is_system(p)]
    words = [word for file in files for word in ("--ro-bind", str(file), str(file))]
    if folder.is_dir():
        # Writable, because a login that is renewed and not saved signs the user out.
        words += ["--bind", str(folder), str(folder)]
        for state in (folder / name for name in _CLAUDE_STATE):
            words += [] if state.is_symlink() else ["--tmpfs", str(state)]
    resolver = os.path.realpath("/etc/resolv.conf")
    if not allowlist.is_system(Path(resolver)):
        words += ["--ro-bind-try", resolver, resolver]
    return [folder, *files], words


def _our_files(workspace: Workspace) -> tuple[list[str], Path]:
    """Claude Code, the plugin and a Python, at paths of their own, wherever they really lie."""
    scratch = workspace.sandbox.scratch
    programs = scratch / "bin"
    programs.mkdir()
    for name in ("bwrap", "socat"):
        if not (shutil.which(name) and system_program(name)):
            raise ModelUnavailable(
                f"Replays need `{name}` as a system package, on PATH. Install it: "
                "`sudo apt install bubblewrap socat`, or your system's equivalent."
            )
    python, prefix = Path(sys.executable).resolve(), Path(sys.base_prefix).resolve()
    shown: dict[Path, Path] = {}
    if allowlist.is_system(python):
        _script(programs / "python3", f'exec {shlex.quote(str(python))} "$@"')
    else:
        # Not all of the prefix, which can be `~/.local`.
        moved = _OURS / "python/bin/python3"
        shown = {moved: prefix / f"bin/python3.{sys.version_info.minor}"}
        for libraries in filter(Path.is_dir, (prefix / "lib", prefix / "lib64")):
            shown[_OURS / "python" / libraries.name] = libraries
            # At its own path too, since that is where it looks for shared libraries.
            shown[libraries.resolve()] = libraries
        _script(programs / "python3", f'LD_LIBRARY_PATH={_OURS}/python/lib exec {moved} "$@"')
    (scratch / "preamble.sh").write_bytes(os.fsencode(_preamble(workspace)))

    plugin, package = Path(locations.plugin_root()), Path(locations.PACKAGE)
    code = package if plugin.is_relative_to(package) else plugin
    shown |= {
        _OURS / "bin": programs,
        _CLAUDE: claude_binary(),
        _OURS / "code/hardwon": code,
        _OURS / "preamble.sh": scratch / "preamble.sh",
        HANDOUTS: handouts(workspace),
    }
    words = [w for target, source in shown.items() for w in ("--ro-bind", source, target)]
    words += ["--bind", hooks_project(workspace).parent, _OURS / "state", "--proc", "/proc"]
    words += ["--symlink", _CLAUDE, _CLAUDE.with_name("rg")]  # Under that name, it is ripgrep.
    # A sandbox may mount /proc only where a whole one is mounted. Ours has parts covered.
    words += ["--bind", "/proc", _OURS / "covered/proc", "--tmpfs", _OURS / "covered"]
    return [*map(str, words)], _OURS / "code/hardwon" / plugin.relative_to(code)


def _preamble(workspace: Workspace) -> str:
    """What runs inside the inner sandbox before each of the agent's commands."""
    variables = dict(workspace.sandbox.variables)
    variables["PATH"] += f"{os.pathsep}{_CLAUDE.parent}"
    lines = [f"export {name}={shlex.quote(text)}" for name, text in variables.items()]
    # The inner sandbox starts from an empty home, into which it can mount folders but not links.
    lines.append('mkdir -p "$HOME"')
    for alias, target in workspace.sandbox.aliases.items():
        folder, link, real = (shlex.quote(str(path)) for path in (alias.parent, alias, target))
        lines.append(f"[ -e {link} ] || {{ mkdir -p {folder} && ln -s {real} {link}; }} || true")
    return "\n".join(lines) + "\n"


def _freeze_settings(workspace: Workspace) -> list[str]:
    """Claude Code obeys settings that appear mid-run, so the folders it reads them from are fixed.

    A folder that is a mount point cannot be renamed and replaced either.
    """
    sandbox = workspace.sandbox
    subfolder = workspace.folder.relative_to(sandbox.place)
    words = []
    for path in (*reversed(subfolder.parents), subfolder):
        if path.parts:
            words += ["--bind", workspace.make_folder(path), sandbox.place / path]
        claude = workspace.make_folder(path / ".claude")
        for name in ("settings.json", "settings.local.json"):
            remove(claude / name)  # A set-up command may have written one.
        words += ["--ro-bind", claude, sandbox.place / path / ".claude"]
    # Claude Code also runs git, which starts what its settings name.
    words += ["--bind", workspace.make_folder(Path(".git")), sandbox.place / ".git"]
    workspace.write(".git/config", working_copy.CONFIG)
    workspace.make_folder(Path(".git/hooks"))
    for name in (".git/config", ".git/hooks"):
        words += ["--ro-bind", sandbox.copy / name, sandbox.place / name]
    return [*map(str, words)]


def _script(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{text}\n"))
    path.chmod(0o700)
