"""Under /opt and /usr, toolchains work and other projects cannot be read.

Each test runs itself again in a mount namespace, where those folders take writes of their own.
"""

import functools
import json
import os
import shutil
import sys
import venv
from pathlib import Path

import pytest

from hardwon.model.account import Consent
from hardwon.model.scripted import call
from hardwon.sandbox.workspace import Check
from support.replays import bash, calls, play, put, shell
from support.world import PLUGIN

PRIVATE = "plum-orchard"
READS = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../{}"'
_INSIDE = "--own-mounts"
_IS_INSIDE = os.environ.get("HARDWON_TEST") == _INSIDE
_WRITTEN = ("/opt", "/usr", "/usr/src", "/usr/local", "/usr/local/src", "/usr/local/bin")
_WRITTEN += ("/usr/local/share",)


def in_own_mounts(test):
    @functools.wraps(test)
    def outside(world, **fixtures):
        words = [shutil.which("bwrap", path=os.defpath), "--dev-bind", "/", "/"]
        for folder in map(Path, _WRITTEN):
            words += ["--tmpfs", folder]
            for entry in (e for e in folder.glob("*") if str(e) not in _WRITTEN):
                is_link = entry.is_symlink()
                words += ["--symlink", os.readlink(entry)] if is_link else ["--ro-bind", entry]
                words.append(entry)
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        words += [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", name]
        words += ["--basetemp", world.folder / "inside"]
        done = world.run(*words, cwd=PLUGIN, env={"HARDWON_TEST": _INSIDE})
        assert "1 passed" in done.stdout, done.stdout + done.stderr

    return test if _IS_INSIDE else outside


def look(*paths):
    return f"grep -rsl 'plum.orchar[d]' {' '.join(paths)}; echo looked"


def on_path(*folders):
    os.environ["PATH"] += "".join(f":{folder}" for folder in ("/usr/local/bin", *folders))


def compiled(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(shutil.which("cat"), path)


@pytest.mark.parametrize("signs_in_by_command", [False, True])
@in_own_mounts
def test_no_other_project_can_be_read(world, overlays, signs_in_by_command):
    plain = ("/usr/src/shop", "/usr/local/src/shop", "/opt/company/shop", "/opt/shop", "/usr/shop")
    cloned, recorded = "/usr/local/share/sites/shop", "/usr/local/share/shop"
    projects = (*plain, "/usr/local/shop", cloned, recorded)
    files = [Path(project, name) for project in projects for name in ("main.py", "lib/a.py")]
    put(Path("/"), dict.fromkeys(files, PRIVATE))
    world.git("init", "--quiet", cwd=cloned)
    world.home.project(recorded).create()
    world.repo = Path(shutil.move(world.repo, "/opt/company/app"))
    if signs_in_by_command:
        del os.environ["ANTHROPIC_API_KEY"]
        put(Path("/opt/company"), {"key": "#!/bin/sh\ncat /opt/company/vault", "vault": "its-key"})
        put(
            Path.home(), {".claude/settings.json": json.dumps({"apiKeyHelper": "/opt/company/key"})}
        )
        Consent(world.home).give(world.repo)
    put(Path("/opt/sdk"), {"bin/sdk": READS.format("lib/data"), "lib/data": "works\n"})
    Path("/usr/local/sdk").symlink_to("/opt/sdk")
    on_path("/usr/local/sdk/bin")
    command = f"cat README.md; sdk; {look(*projects)}"
    put(world.repo, {"try.sh": command})

    result = play(
        world,
        bash("bash try.sh"),
        [call("Read", file_path=str(file)) for file in (*files, "/opt/sdk/lib/data")],
        check=Check(command=command),
    )

    assert calls(result)[0].output.strip() == "An app.\nworks\nlooked"
    assert result.check.output.strip() == "An app.\nworks\nlooked"
    assert "works" in calls(result)[-1].output
    assert not any(PRIVATE in request.text for request in world.model.requests)
    assert (world.model.requests[0].headers["x-api-key"] == "its-key") == signs_in_by_command


@in_own_mounts
def test_a_program_comes_without_the_project_that_it_belongs_to(world, overlays):
    programs = ("/opt/rails/bin/one", "/opt/cloned/tools/bin/two", "/usr/src/shop/bin/three")
    programs += ("/opt/company/four", "/opt/plain/bin/five")
    put(Path("/"), {path: f"#!/bin/sh\necho {Path(path).name}" for path in programs})
    around = ("/opt/rails/Gemfile", "/opt/rails/lib/a.rb", "/opt/cloned/.git/HEAD")
    around += ("/opt/cloned/tools/lib/a.py", "/usr/src/shop/lib/a.py", "/opt/company/shop/a.py")
    around += ("/opt/plain/a.py", "/opt/server/go.mod", "/opt/vendor/apps/shop/package.json")
    around += ("/opt/vendor/lib/.env", "/opt/with-venv/a.py")
    put(Path("/"), dict.fromkeys(around, PRIVATE))
    venv.create("/opt/with-venv", symlinks=True)
    for path in ("/opt/server/bin/serve", "/opt/vendor/bin/agent", "/opt/with-venv/bin/lint"):
        compiled(path)
    Path("/usr/local/bin/four").symlink_to("/opt/company/four")
    on_path(*(Path(path).parent for path in programs if "/bin/" in path))
    on_path("/opt/server/bin", "/opt/vendor/bin", "/opt/with-venv/bin")
    os.environ |= {"JAVA_HOME": "/usr", "CARGO_HOME": "/opt", "PYTHONPATH": "/opt/rails/lib"}

    tops = {str(Path(*Path(path).parts[:3])) for path in around}
    output = shell(world, f"one; two; three; four; five | serve | agent | lint; {look(*tops)}")

    assert output.split() == ["one", "two", "three", "four", "five", "looked"]


@in_own_mounts
def test_toolchains_work_and_cannot_be_changed(world, overlays):
    scripts = {"/opt/a/bin/on-path": "share/data", "/opt/maker/b-1.0/bin/linked": "lib/data"}
    scripts |= {"/opt/c/bin/wrapped": "libexec/data", "/usr/local/d/bin/built": "targets/data"}
    for path, data in scripts.items():
        put(Path("/"), {path: READS.format(data), Path(path).parents[1] / data: "works\n"})
    compiled("/usr/local/d/bin/compiler")
    compiled("/opt/flat/flat")
    data = ("/opt/flat/std/data", "/usr/local/golang/src/data", "/opt/libfast/include/fast.h")
    data += ("/usr/arm-own-eabi/include/own.h", "/opt/jvms/21/conf/data", "/opt/tool/tool.jar")
    signs = ("/usr/local/golang/pkg/tool/linux/compile", "/usr/local/golang/src/go.mod")
    signs += ("/usr/arm-own-eabi/lib/libc.a", "/opt/jvms/21/lib/jvm.cfg", "/opt/libfast/lib/a.so")
    put(Path("/"), dict.fromkeys((*data, *signs), "works\n"))
    venv.create("/opt/its-venv", symlinks=True)
    wrappers = {"wrapper": "exec /opt/c/bin/wrapped", "jar": 'cat "/opt/tool/tool.jar"'}
    put(Path("/usr/local/bin"), {name: f"#!/bin/sh\n{line}" for name, line in wrappers.items()})
    Path("/usr/local/bin/linked").symlink_to("/opt/maker/b-1.0/bin/linked")
    Path("/usr/local/bin/flat").symlink_to("/opt/flat/flat")
    on_path("/opt/a/bin", "/usr/local/d/bin")
    command = f"on-path; linked; wrapper; built; jar; flat {' '.join(data)}; "
    command += "/opt/its-venv/bin/python -c 'print(\"works\")'; "
    command += "(echo 'echo changed' >> /opt/maker/b-1.0/bin/linked) 2>/dev/null; linked"
    put(world.repo, {"try.sh": command})

    result = play(world, bash("bash try.sh"), check=Check(command=command))

    assert calls(result)[0].output.split() == result.check.output.split() == ["works"] * 13
