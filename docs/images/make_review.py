"""Makes review.svg from Claude Code's real screen, in the demo's project with its scripted model.

Run it with `.venv/bin/python docs/images/make_review.py`. It needs tmux.
"""

import io
import os
import re
import sys
import tempfile
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.text import Text

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[1] / folder) for folder in ("scripts", "tests")]

from hardwon.demo.sample_project import open_sample  # noqa: E402
from hardwon.loop.gating import gate_proposals  # noqa: E402
from hardwon.loop.publish import publish  # noqa: E402
from hardwon.loop.round import run_round  # noqa: E402
from support.screen import claude_screen  # noqa: E402
from support.world import World  # noqa: E402

COLUMNS = 92


def capture(folder: Path) -> str:
    """The line above the prompt, and below it the review that its key opens."""
    with open_sample(folder, live=None) as sample:
        sample.load_samples()
        while run_round(sample.runner, sample.project).did_something:
            gate_proposals(sample.runner, sample.project, whole=True)
        publish(sample.project)
        world = World(folder)
        world.env, world.repo = dict(os.environ), sample.repository
        with claude_screen(world, COLUMNS) as screen:
            screen.shows("0: review")
            line = rows(screen.text("-e"), "proposals for you", "proposals for you")
            screen.press("0")
            screen.shows("a: accept")
            pane = rows(screen.text("-e"), "╭", "╰")
        world.stop_background()
    return f"{line}\n\n{pane}"


def rows(screen: str, first: str, last: str) -> str:
    lines = screen.splitlines()
    start, end = (next(n for n, line in enumerate(lines) if mark in line) for mark in (first, last))
    return "\n".join(lines[start : end + 1])


def draw(screen: str) -> str:
    console = Console(width=COLUMNS, record=True, file=io.StringIO())
    console.print(Text.from_ansi(screen), no_wrap=True)
    # The picture loads no font from elsewhere.
    template = re.sub(r"@font-face \{\{.*?\}\}\s*", "", CONSOLE_SVG_FORMAT, flags=re.DOTALL)
    return console.export_svg(title="Claude Code", code_format=template, unique_id="review")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        (HERE / "review.svg").write_text(draw(capture(Path(scratch).resolve())), encoding="utf-8")
