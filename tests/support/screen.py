"""An agent's interactive screen, in tmux."""

import json
import shlex
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

from hardwon.model.host import claude_binary
from support.world import PLUGIN


def copy_of_plugin(world):
    """Claude Code writes a mod's types into the folder that it loads."""
    copy = world.folder / "plugin é"
    for name in (".claude-plugin", "hooks", "raw", "scripts", "skills", "wiki"):
        shutil.copytree(PLUGIN / name, copy / name, ignore=shutil.ignore_patterns("types"))
    shutil.copy(PLUGIN / "requirements.lock", copy)
    return copy


class Screen:
    def __init__(self, world, plugin=None):
        self.world, self.plugin = world, plugin

    def tmux(self, *arguments):
        # A socket's path must be short, so it is named from its folder.
        command = "tmux", "-S", "tmux", *arguments
        return self.world.run(
            *command, cwd=self.world.folder, env={"TERM": "xterm-256color"}
        ).stdout

    @contextmanager
    def running(self, command, columns=100, rows=40):
        size = "-x", columns, "-y", rows
        self.tmux("new", "-d", *size, "-c", self.world.repo, shlex.join(command))
        try:
            yield self
        finally:
            self.tmux("kill-server")

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def shows(self, words, seconds=120):
        """Waits for them, and returns the screen."""
        deadline = time.monotonic() + seconds
        while words not in " ".join((text := self.text()).split()):
            assert time.monotonic() < deadline, f"{words!r} never came:\n{text}"
            time.sleep(0.1)
        return text

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def submit(self, words, after="\u276f"):
        """Type into the prompt, or into the field that ends with `after`."""
        self.press("-l", words)
        self.shows(f"{after} {words.strip()}")
        self.press("Enter")


def claude_screen(world, columns=100, rows=40, binary=None):
    settings = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [world.env["ANTHROPIC_API_KEY"]], "rejected": []},
        "projects": {str(world.repo): {"hasTrustDialogAccepted": True}},
    }
    (Path(world.env["CLAUDE_CONFIG_DIR"]) / ".claude.json").write_text(json.dumps(settings))
    screen = Screen(world, copy_of_plugin(world))
    command = [str(binary or claude_binary()), f"--plugin-dir={screen.plugin}"]
    return screen.running(command, columns, rows)
