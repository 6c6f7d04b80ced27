"""`hardwon press`: what the mod runs for each key of its review. Not for people."""

import json
import shutil
from dataclasses import asdict

import click
from rich.console import Console
from rich.text import Text

from hardwon.cli import key_review
from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.proposal_card import wording
from hardwon.cli.terminal import for_this_user, plain, shown_as
from hardwon.errors import HardwonError

# A terminal's colours, by number, as Claude Code's themes name them.
_COLOURS: dict[int | None, str] = {1: "error", 2: "success", 3: "warning", 6: "suggestion"}


@click.command(hidden=True)
@click.argument("request")
@invoked
def press(invocation: Invocation, request: str) -> None:
    """Act on a key, and answer with what to draw next. `hooks/review.tsx` has the types."""
    asked = json.loads(request)
    place = key_review.Place(**asked.get("place", {}))
    review, said, error = key_review.Review(invocation, place), "", ""
    if key := asked.get("key"):
        try:
            said = review.press(key, asked.get("text", ""))
        except HardwonError as refusal:
            error = plain(for_this_user(str(refusal)))
    card = None
    if waiting := review.waiting():
        proposal = review.turn_to(waiting)
        questions = {
            key_review.REWORD: {"label": "Your words", "value": plain(wording(proposal))},
            key_review.SAY_WHY: {"label": key_review.WHY, "value": ""},
        }
        card = {
            "rows": _rows(review.text(proposal)),
            "left": len(waiting),
            "keys": [
                {
                    "key": key,
                    "label": label,
                    "question": questions.get(key),
                    "onlyAtEnd": key == key_review.ACCEPT and view.must_be_read(proposal),
                }
                for key, label in review.keys(proposal).items()
            ],
        }
    said = Text.from_ansi(shown_as(said)).plain
    invocation.answer({"said": said, "error": error, "place": asdict(place), "card": card}, "")


def _rows(text: str) -> list[list[dict[str, object]]]:
    """Each row of the screen as runs of one style, so that the mod can count what is in view."""
    console = Console()
    rows = Text.from_ansi(shown_as(text)).wrap(console, shutil.get_terminal_size().columns)
    return [
        [
            {
                "text": run.text,
                "color": _COLOURS.get(run.style.color.number) if run.style.color else None,
                "bold": bool(run.style.bold),
                "dim": bool(run.style.dim),
            }
            if run.style
            else {"text": run.text}
            for run in row.render(console)
        ]
        for row in rows
    ]
