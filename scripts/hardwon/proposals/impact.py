"""`wiki/skill-impact.md`: every proposal and what became of it. Only code writes there."""

import re
from datetime import date

from hardwon.store.files import Files
from hardwon.store.text import one_line

IMPACT = "wiki/skill-impact.md"


def note(files: Files, title: str, body: str, diff: str = "") -> None:
    entry = f"\n## {date.today()} {one_line(title)}\n\n{body.strip()}\n"
    if diff:
        # A fence longer than any run of backticks in the diff, which may itself hold Markdown.
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
        entry += f"\n{fence}diff\n{diff.rstrip()}\n{fence}\n"
    files.append(IMPACT, entry)
