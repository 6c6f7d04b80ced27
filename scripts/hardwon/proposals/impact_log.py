"""`wiki/skill-impact.md`: every proposal and what became of it. Only code writes there."""

import re
from datetime import date

from hardwon.masking import mask
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.store.files import Files
from hardwon.text import one_line

IMPACT = "wiki/skill-impact.md"
_ENTRY_START = re.compile(r"^(?=## \d{4}-\d\d-\d\d )", re.MULTILINE)


def note(files: Files, title: str, body: str, diff: str = "") -> None:
    entry = f"\n## {date.today()} {one_line(title)}\n\n{body.strip()}\n"
    if diff:
        # A fence longer than any run of backticks in the diff, which may itself hold Markdown.
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
        entry += f"\n{fence}diff\n{diff.rstrip()}\n{fence}\n"
    files.append(IMPACT, entry)


def note_proposal(files: Files, proposal: Proposal, event: str, with_diff: bool = False) -> None:
    trial = proposal.trial
    facts = {
        "Why": proposal.summary if with_diff else "",
        "Patterns": ", ".join(f"[{name}](patterns/{name}.md)" for name in proposal.patterns),
        "Failure type": proposal.failure_type if with_diff else "",
        "Written by": proposal.author if with_diff else "",
        "Written for": proposal.model if with_diff else "",
        "Verdict": f"{trial.verdict}. {trial.reason}",
        "Scores": trial.summary() if trial.pairs else "",
        "Reason given": proposal.reason,
    }
    body = "\n".join(f"- {name}: {one_line(text, 600)}" for name, text in facts.items() if text)
    title = f"{proposal.id} {event}: {proposal.action}, {proposal.level} {proposal.name}"
    note(files, title, body, proposal.diff if with_diff else "")


def entries(files: Files) -> list[str]:
    """The introduction, and then each entry, oldest first. Joined, they are the page."""
    return _ENTRY_START.split(files.read(IMPACT) or "")


def outcomes(files: Files, apart_from: list[Proposal]) -> list[str]:
    """For a model: each edit that failed, and each rule that the user tried or removed."""
    found, known = [], {proposal.id for proposal in apart_from}
    for one in (p for p in read_proposals(files) if p.failed and p.id not in known):
        why = _short(one.reason or (one.trial.reason if one.trial.verdict == "worse" else ""))
        what = f"{one.id}, {one.action} {one.name}: {one.status}, verdict {one.trial.verdict}."
        found.append(f"{what} Reason: {why or 'none given.'} {_changed(one.diff)}")
    for entry in entries(files)[1:]:
        title, diff = entry.partition("\n")[0], entry.partition("`diff\n")[2]
        if diff and not id_of(entry):
            found.append(f"{title.removeprefix('## ')}. {_changed(diff)}")
    return found


def _changed(diff: str) -> str:
    lines = re.findall(r"^[+-](?!\+\+ |-- |---$).*", diff, re.MULTILINE)
    return f"The edit: {_short(' '.join(lines))}"


def _short(text: str) -> str:
    return one_line(mask(text), 400)


def id_of(entry: str) -> str:
    """The proposal that an entry is about, if any."""
    found = re.match(r"## \S+ (p\d+) ", entry)
    return found[1] if found else ""
