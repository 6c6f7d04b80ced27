"""Running commands and hooks while the store is on a disk of its own."""

import json
import shlex
import shutil
import sys

import pytest

from support.world import PLUGIN

HARDWON = shlex.join([sys.executable, str(PLUGIN / "scripts/hardwon/__main__.py")])
needs_mounts = pytest.mark.skipif(not shutil.which("bwrap"), reason="mounts need bubblewrap")


def hook(event, **fields):
    payload = {"hook_event_name": event, "session_id": "new", "source": "startup", "prompt": "Hi"}
    script = shlex.join([sys.executable, "-IS", str(PLUGIN / "hooks/hook.py")])
    return f"echo {shlex.quote(json.dumps(payload | fields))} | {script} 2>&1; echo exit=$?"


def mounted(world, mounts, *lines):
    """What each shell line prints while the store is mounted so."""
    script = "\necho ====\n".join(lines)
    done = world.run("bwrap", "--dev-bind", "/", "/", "--unshare-pid", *mounts, "sh", "-c", script)
    return [part.strip() for part in done.stdout.split("====")]
