"""Making a virtual environment from a lock file: with uv if it is there, else venv and pip."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator

from hardwon.masking import mask

_TIME_LIMIT = 20 * 60
# Prints the interpreter behind a shim or a virtual environment, if it is new enough.
_PROBE = "import sys; assert sys.version_info >= (3, 10); print(sys._base_executable)"
# These would send packages, or the search for Python, to the project that the user works in.
_REDIRECTIONS = (
    *("PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_DIR", "PYENV_VERSION", "PIP_TARGET"),
    *("PIP_PREFIX", "PIP_CONSTRAINT", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_PROJECT", "UV_WORKING"),
)
_NO_PYTHON = (
    "It needs Python 3.10 or later, and found none on PATH. Install one (`brew install python`, "
    "`sudo apt install python3 python3-venv`), or install uv, which fetches its own."
)


class CannotProvide(Exception):
    """The message names the cause and what to do."""


def provide(folder: str, lock_file: str, held_lock: int) -> None:
    """Install the locked packages in `folder`, which is created unless it has a fit Python.

    Installers inherit `held_lock`, so one that outlives a killed parent still keeps others out.
    """
    python = os.path.join(folder, "bin", "python")
    uv = shutil.which("uv")
    if not _fit(python):
        _create(folder, uv, held_lock)
    if uv:
        install = [uv, "pip", "install", "--python", python, "--compile-bytecode"]
    else:
        if not os.path.exists(os.path.join(folder, "bin", "pip")):
            _run([python, "-I", "-m", "ensurepip", "--default-pip"], held_lock)
        install = [python, "-I", "-m", "pip", "install", "--no-input", "--no-user", "--retries=2"]
    worked, output = _run([*install, "--no-deps", "--requirement", lock_file], held_lock)
    if not worked:
        raise CannotProvide(
            "Its Python packages could not be installed. Check the network, your package index or "
            f"proxy settings, and free space. {'uv' if uv else 'pip'} said:\n{_gist(output)}"
        )


def _create(folder: str, uv: str | None, held_lock: int) -> None:
    fault = _NO_PYTHON
    for python in _interpreters():
        skip_pip = ["--without-pip"] if uv else []
        worked, output = _run([python, "-I", "-m", "venv", "--clear", *skip_pip, folder], held_lock)
        if worked:
            return
        # What is left has a Python, and would pass for an environment next time.
        shutil.rmtree(folder, ignore_errors=True)
        fault = (
            f"{python} cannot create a virtual environment. Install its venv module (`sudo apt "
            f"install python3-venv`), or install uv. It said:\n{_gist(output)}"
        )
    if uv:
        shutil.rmtree(folder, ignore_errors=True)
        worked, output = _run([uv, "venv", "--no-project", "--python=>=3.10", folder], held_lock)
        if worked:
            return
        fault = (
            "It needs Python 3.10 or later, and uv could neither find nor fetch one. Check the "
            f"network, or install Python. uv said:\n{_gist(output)}"
        )
    raise CannotProvide(fault)


def _interpreters() -> Iterator[str]:
    """Each Python that is new enough, the usual one first."""
    names = ["python3", *(f"python3.{minor}" for minor in range(20, 9, -1))]
    folders = filter(os.path.isabs, os.get_exec_path())
    seen = {""}
    for path in (sys.executable, *(os.path.join(f, name) for f in folders for name in names)):
        python = _fit(path)
        if python not in seen:
            seen.add(python)
            yield python


def _fit(python: str) -> str:
    """The installed interpreter that `python` stands for; empty if it is missing or too old."""
    worked, output = _run([python, "-I", "-c", _PROBE]) if os.path.exists(python) else (False, "")
    return os.path.realpath(output.splitlines()[-1]) if worked and output else ""


def _run(command: list[str], *held_locks: int) -> tuple[bool, str]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith(_REDIRECTIONS)}
    try:
        done = subprocess.run(
            command,
            cwd=os.sep,  # Away from any project's pyproject.toml, uv.toml or .python-version.
            env={**variables, "NO_COLOR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=held_locks,
            timeout=_TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        return False, f"Nothing for {_TIME_LIMIT // 60} minutes."
    except OSError as error:
        return False, str(error)
    return done.returncode == 0, os.fsdecode(done.stdout).strip()


def _gist(output: str) -> str:
    """The end of a tool's output. An index's address may hold a password."""
    lines = [re.sub(r"[\x00-\x1f\x7f]", " ", line).strip() for line in mask(output).splitlines()]
    return "\n".join(f"  {line[:240]}" for line in list(filter(None, lines))[-4:])
