"""A command that keeps the user waiting says so. Here it waits for the project's lock."""

import os
import pty
import select
import subprocess
import sys
from contextlib import suppress

import pytest

from support.proposals import submit_lesson
from support.world import PLUGIN, takes, wait_until

pytestmark = pytest.mark.no_model


class Terminal:
    def __init__(self, world, *arguments, piped=False):
        self.ours, theirs = os.pipe() if piped else pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, PLUGIN / "scripts/hardwon/__main__.py", *arguments],
            cwd=world.repo,
            stdin=subprocess.DEVNULL if piped else theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self.written = b""

    def wait_for(self, text, times=1):
        while self.written.count(text.encode()) < times:
            assert select.select([self.ours], [], [], 120)[0], f"No {text!r} in {self.written}"
            self.written += os.read(self.ours, 4096)

    def press(self, key):
        wait_until(lambda: takes(self.ours, key))
        os.write(self.ours, key.encode())

    def finish(self):
        with suppress(OSError):  # Linux's way to say that the other end is closed.
            while chunk := os.read(self.ours, 4096):
                self.written += chunk
        os.close(self.ours)
        self.process.wait()
        return self.written.decode()


def left_on_screen(written):
    lines = []
    for line in written.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return "\n".join(lines)


def test_a_wait_shows_only_on_a_terminal_and_leaves_no_trace(world):
    with world.project.locked():
        piped = Terminal(world, "remember", "Use pnpm.", piped=True)
        as_json = Terminal(world, "remember", "--json", "Indent with tabs.")
        typed = Terminal(world, "remember", "Write short commits.")
        typed.wait_for("Working", times=10)

    assert "Working" not in piped.finish() + as_json.finish()
    screen = left_on_screen(typed.finish())
    assert screen.startswith("Remembered as") and "Working" not in screen


def test_it_is_erased_before_an_error(world):
    with world.project.locked():
        typed = Terminal(world, "remember", "Use pnpm.")
        typed.wait_for("Working")
        typed.process.terminate()
        assert left_on_screen(typed.finish()).strip() == "Stopped. What was finished is kept."


def test_it_stays_away_from_a_question_and_comes_back_after_the_answer(world):
    for name in ("first", "second"):
        submit_lesson(world.project, f"Mind the {name} thing.", name=name)
    review = Terminal(world, "review")
    review.wait_for("(2 left)")

    with world.project.locked():
        meanwhile = Terminal(world, "remember", "Use pnpm.")
        meanwhile.wait_for("Working", times=3)
        before = review.written.count(b"Working")
        review.press("a")
        review.wait_for("Working", times=before + 1)
    review.wait_for("(1 left)")
    review.press("q")

    meanwhile.finish()
    screen = left_on_screen(review.finish())
    assert "\nAccepted p1:" in screen and "Working" not in screen
