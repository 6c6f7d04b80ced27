"""Replays of projects with real dependencies, installed as their developers would install them."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from hardwon.model.scripted import call
from hardwon.sandbox.self_test import run_check
from hardwon.sandbox.workspace import Check
from support.replays import bash, calls, fingerprint, play, put, start_here
from support.world import PACKAGE_INDEX

GO_CMP = Path("/usr/share/gocode/src/github.com/google/go-cmp")


def install(world, *command, **variables):
    done = world.run(*command, env=PACKAGE_INDEX | variables)
    assert done.returncode == 0, done.stdout + done.stderr


def fix_in_a_replay(world, source, wrong, right, command, protected, watched=()):
    """The check is red on the copy and green after the fix, whatever the checkout holds by then."""
    world.commit()
    start, check = start_here(world), Check(command=command, protected=protected)
    (world.repo / source).write_text("The future, which does not even parse.")
    before = [fingerprint(folder) for folder in (world.repo, *watched)]
    file = str(world.repo / source)

    untouched = run_check(world.project, start, check)
    result = play(
        world,
        bash(command),
        call("Read", file_path=file),
        call("Edit", file_path=file, old_string=wrong, new_string=right),
        bash(command),
        start=start,
        check=check,
    )

    assert untouched.exit_code == 1 and "fail" in untouched.output.lower(), untouched.output
    assert [c.status for c in calls(result)] == ["error", "ok", "ok", "ok"], calls(result)
    assert result.check.passed, result.check.output
    assert [fingerprint(folder) for folder in (world.repo, *watched)] == before


def test_python_with_a_venv_and_an_editable_install(world, overlays):
    project = """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "shop"
        version = "1"
        dependencies = ["markupsafe", "pytest"]
    """
    files = {
        "pyproject.toml": project,
        ".gitignore": ".venv\n__pycache__\n",
        "src/shop/__init__.py": "from markupsafe import escape\ndef label(x): return str(x)\n",
        "tests/test_shop.py": "from shop import label\ndef test(): assert label('<') == '&lt;'\n",
    }
    put(world.repo, files)
    install(world, sys.executable, "-m", "venv", ".venv")
    install(world, ".venv/bin/python", "-m", "pip", "install", "--no-compile", "--editable", ".")
    # Only the venv says where its interpreter is.
    os.environ["PATH"] = f"{world.folder}/bubblewrap:{os.defpath}"
    fix_in_a_replay(
        world, "src/shop/__init__.py", "str(x)", "escape(x)", ".venv/bin/pytest -q", ["tests"]
    )


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node and npm")
def test_node_with_node_modules_and_a_workspace(world, overlays):
    files = {
        "package.json": '{"workspaces": ["packages/*"], "scripts": {"test": "uvu tests"}}',
        ".gitignore": "node_modules\n",
        "packages/wait/package.json": '{"name": "wait", "version": "1.0.0"}',
        "packages/wait/index.js": "module.exports = () => require('ms')('1s');\n",
        "tests/wait.js": (
            "const { test } = require('uvu'), assert = require('uvu/assert');\n"
            "test('waits', () => assert.is(require('wait')(), 60000));\ntest.run();\n"
        ),
    }
    put(world.repo, files)
    install(world, "npm", "install", "--no-audit", "--no-fund", "ms@2.1.3", "uvu@0.5.6")
    cache = [Path.home() / ".npm"]
    fix_in_a_replay(world, "packages/wait/index.js", "1s", "1m", "npm test", ["tests"], cache)


@pytest.mark.skipif(
    not (shutil.which("go") and GO_CMP.is_dir()),
    reason="needs Go and golang-github-google-go-cmp-dev",
)
def test_go_with_its_module_and_build_caches_under_the_home(world, overlays):
    module, version = "github.com/google/go-cmp", "v0.5.9"
    proxy = world.folder / "proxy"
    served = proxy / module / "@v"
    put(served, {f"{version}.mod": (GO_CMP / "go.mod").read_text(), "list": version})
    put(served, {f"{version}.info": f'{{"Version": "{version}"}}'})
    with zipfile.ZipFile(served / f"{version}.zip", "w") as archive:
        for file in filter(Path.is_file, GO_CMP.rglob("*")):
            archive.write(file, f"{module}@{version}/{file.relative_to(GO_CMP)}")
    files = {
        "go.mod": f"module shop\n\ngo 1.19\n\nrequire {module} {version}\n",
        "shop.go": "package shop\n\nfunc Sizes() []int { return []int{2, 1} }\n",
        "shop_test.go": (
            f'package shop\n\nimport ("testing"; "{module}/cmp")\n\n'
            "func TestSizes(t *testing.T) { if !cmp.Equal(Sizes(), []int{1, 2}) { t.Fail() } }\n"
        ),
    }
    put(world.repo, files)
    install(
        world, "go", "mod", "tidy", GOPROXY=proxy.as_uri(), GOSUMDB="off", GOFLAGS="-modcacherw"
    )
    install(world, "go", "test", "-run", "nothing", GOPROXY="off")
    caches = [Path.home() / "go", Path.home() / ".cache"]
    fix_in_a_replay(world, "shop.go", "2, 1", "1, 2", "go test ./...", ["*_test.go"], caches)
