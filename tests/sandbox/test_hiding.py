"""Key files, sockets and pipes in the folders that a replay is shown. All are the test's own."""

import os
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from hardwon.sandbox import allowlist
from hardwon.sandbox.workspace import Check, open_workspace
from support.replays import bash, calls, play, put, shell, start_here, use_bubblewrap

SECRET = "plum-orchard"
LOOK = "grep -rsl 'plum.orchar[d]' . ~"


@pytest.fixture
def listen(monkeypatch):
    """Starts a server on a socket. A relative name keeps it short, and out of the kernel's list."""
    with ExitStack() as servers:

        def start(path, relative=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            server = servers.enter_context(socket.socket(socket.AF_UNIX))
            with monkeypatch.context() as patch:
                patch.chdir(path.parent)
                server.bind(path.name if relative else str(path))
            server.listen()

        yield start


def reach(*paths):
    """A command that prints those of the sockets that it can connect to."""
    connect = 'cd "${p%/*}" && socat -u /dev/null "UNIX-CONNECT:${p##*/}" && echo "$p"'
    return f"for p in {' '.join(paths)}; do ({connect}) 2>/dev/null; done; echo tried"


def make_large(folder):
    folder.mkdir(exist_ok=True)
    with (folder / "large").open("wb") as file:
        file.truncate(10**9)


def test_key_files_are_hidden_at_any_depth(world, overlays):
    put(world.repo, {".gitignore": "build\ndata\nnode_modules\n.venv\n"})
    make_large(world.repo / "data")
    keys = ("build/a/b/c/d/.env", "build/lib/tls.key", "data/src/a/b/c/secrets/db", "data/bin/.env")
    keys += ("node_modules/m/lib/.npmrc", ".venv/src/app/tls.pem")
    put(world.repo, dict.fromkeys(keys, SECRET))
    put(Path.home(), dict.fromkeys((".nvm/a/b/c/d/.npmrc", ".virtualenvs/v/src/app/.env"), SECRET))
    assert shell(world, LOOK + " --exclude=large; :") == ""


def test_a_linked_package_is_searched_where_a_toolchain_is_not(world, overlays):
    package = Path.home() / "code/forge-ui"
    keys = ("vendor/billing/.env", "gems/api/config/master.key", "pkgs/api/.env")
    put(package, dict.fromkeys(keys, SECRET) | {"index.js": "shown"})
    put(world.repo, {".gitignore": "node_modules\n", "node_modules/m.js": ""})
    (world.repo / "node_modules/ui").symlink_to(package)
    assert shell(world, f"cat node_modules/ui/index.js; {LOOK}; :") == "shown"


def test_a_toolchains_settings_are_hidden_if_they_may_hold_a_key(world, overlays):
    files = {
        ".config/mise/config.toml": f"[env]\nSTRIPE = '{SECRET}'",
        ".config/mise/conf.d/tools.toml": "[tools]",
        ".cargo/config.toml": f"[registry]\ntoken = '{SECRET}'",
    }
    put(Path.home(), files)
    assert shell(world, f"cat ~/.config/mise/conf.d/*; {LOOK}; :") == "[tools]"


def test_a_key_file_stays_hidden_when_the_agent_moves_its_folder(world, overlays):
    put(world.repo, {".gitignore": "build\n", "build/old/.env": SECRET})
    result = play(world, bash("mv build/old build/new"), check=Check(command=f"{LOOK}; ls build"))
    assert "new" in result.check.output and ".env" not in result.check.output


def test_key_folders_are_hidden_where_the_checkout_is_gone(world, overlays):
    put(world.repo, {".gitignore": "vendor\n", "vendor/.ssh/config": SECRET})
    start = start_here(world, worktree=str(world.folder / "deleted worktree"))
    assert shell(world, f"{LOOK}; :", start) == ""


def test_a_hidden_file_does_not_stop_packages_from_being_installed_anew(world):
    use_bubblewrap(world, overlays=True)
    put(world.repo, {".gitignore": "node_modules\n", "node_modules/m/.npmrc": SECRET})
    start = start_here(world, setup="rm -r node_modules/m && touch node_modules/new")
    assert shell(world, "ls -A node_modules", start) == "new\n"


def test_thousands_of_key_files_do_not_stop_a_replay(world, overlays):
    put(world.repo, {".gitignore": "data\n", "data/kept": "kept"})
    make_large(world.repo / "data")
    put(world.repo, {f"data/certs/{number}.pem": SECRET for number in range(3100)})
    assert shell(world, f"cat data/kept; {LOOK} --exclude=large; :") == "kept"


def test_no_socket_or_pipe_in_a_shown_folder_can_be_reached(world, overlays, listen):
    put(world.repo, {".gitignore": "data\nsmall\nnode_modules\n"})
    make_large(world.repo / "data")
    sockets = ("data/a/b/c/d/db", "small/db", "node_modules/m/lib/db", "~/.cargo/a/db")
    for path in sockets:
        listen(world.repo / os.path.expanduser(path))
    os.mkfifo(world.repo / "data/pipe")
    pipe = os.open(world.repo / "data/pipe", os.O_RDONLY | os.O_NONBLOCK)
    command = f"(echo sent 1<>data/pipe) 2>/dev/null; {reach(*sockets)}"
    put(world.repo, {"try.sh": command})

    result = play(world, bash("bash try.sh"), check=Check(command=command))

    with open(pipe, "rb") as received:
        assert not received.read()
    assert calls(result)[0].output.strip() == result.check.output.strip() == "tried"


def test_a_socket_that_opens_while_the_agent_works_is_hidden_from_the_check(
    world, overlays, listen
):
    put(world.repo, {".gitignore": "node_modules\n", "node_modules/m.js": ""})
    with open_workspace(world.project, start_here(world)) as workspace:
        listen(world.repo / "node_modules/db")
        check = workspace.sandbox.run("check", reach("node_modules/db"), workspace.folder, 60)
    assert check.output == "tried\n"


def test_a_socket_in_a_system_folder_cannot_be_reached(world, overlays, listen, monkeypatch):
    with tempfile.TemporaryDirectory() as system:  # A path that is short enough for a socket.
        monkeypatch.setattr(allowlist, "SYSTEM", (*allowlist.SYSTEM, system))
        listen(Path(system, "var/my db"), relative=False)
        assert shell(world, reach(f"'{system}/var/my db'") + f"; ls {system}") == "tried\nvar\n"


def test_a_check_can_use_a_socket_of_its_own(world, overlays):
    serve = "import socket as s; a = s.socket(s.AF_UNIX); a.bind('own'); a.listen()"
    shell(world, f"python3 -c \"{serve}; s.socket(s.AF_UNIX).connect('own')\"")
