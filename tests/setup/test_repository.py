import ast
import json
import sys

import pytest

from hardwon import __version__
from hardwon.model.host import claude_binary
from support.world import PLUGIN

FOR_HOOKS = (
    "live",
    "projects",
    "snapshots",
    "python_setup",
    "errorlog",
    "recording",
    "masking",
    "actions",
    "wording",
    "hosts",
    "disk",
    "migrations/__init__",
    "migrations/unmarked",
)
BARE = [
    *(
        path
        for name in FOR_HOOKS
        for path in sorted(PLUGIN.glob(f"scripts/hardwon/{name}/**/*.py"))
    ),
    *(path for name in FOR_HOOKS for path in PLUGIN.glob(f"scripts/hardwon/{name}.py")),
    *sorted((PLUGIN / "hooks").glob("*.py")),
    PLUGIN / "scripts/hardwon/__init__.py",
    PLUGIN / "scripts/prepare.py",
]


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", BARE, ids=lambda path: str(path.relative_to(PLUGIN)))
def test_what_hooks_run_needs_only_a_bare_python_3_9(path):
    tree = ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 9))
    standard = sys.stdlib_module_names - {"tomllib"}
    allowed = tuple(f"hardwon/{part}/" for part in (*FOR_HOOKS, "__version__"))
    assert not [
        name
        for name in imports(tree)
        if name.split(".")[0] not in standard
        and not f"{name.replace('.', '/')}/".startswith(allowed)
    ]


def test_the_plugin_and_the_package_have_one_version():
    for manifest in ("plugin.json", ".codex-plugin/plugin.json"):
        assert json.loads((PLUGIN / manifest).read_text())["version"] == __version__


def test_codex_is_not_shown_the_mod():
    """It runs none of a plugin's hooks if a file of theirs has `modules`."""
    hooks = json.loads((PLUGIN / ".codex-plugin/plugin.json").read_text())["hooks"]
    assert "modules" not in json.loads((PLUGIN / hooks).read_text())


def test_the_manifest_at_the_top_is_a_copy():
    """With a link there, Codex passes over its own manifest."""
    top = PLUGIN / "plugin.json"
    assert not top.is_symlink()
    assert top.read_text() == (PLUGIN / ".claude-plugin/plugin.json").read_text()


@pytest.mark.parametrize("manifest", ["marketplace.json", "plugin.json"])
def test_claude_code_finds_the_plugin_valid(world, manifest):
    done = world.run(claude_binary(), "plugin", "validate", PLUGIN / ".claude-plugin" / manifest)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("apt_get", "code"), [(None, 0), ("exit 100", 1), ("exit 0", 0)])
def test_missing_test_programs_are_installed_or_the_command_is_named(world, apt_get, code):
    programs, log = world.folder / "only", world.folder / "log"
    programs.mkdir()
    fakes = {"id": "echo 0", "env": 'shift; "$@"', "git": ""}
    fakes |= {"apt-get": f'echo "$@" >> "{log}"; {apt_get}'} if apt_get else {}
    for name, script in fakes.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)

    done = world.run(PLUGIN / "scripts/install-test-programs", env={"PATH": str(programs)})

    assert done.returncode == code
    if apt_get == "exit 0":
        assert "--no-install-recommends bubblewrap socat" in log.read_text()
    else:
        assert "sudo apt-get install bubblewrap socat" in done.stderr
