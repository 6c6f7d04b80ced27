"""Noticing that the user took a rule out of `CLAUDE.md` or its kin, so that the wiki remembers."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from hardwon.errors import HardwonError
from hardwon.masking import mask
from hardwon.memory.agent_context import project_instructions
from hardwon.memory.exporting import without_exports
from hardwon.memory.instructions import named, rules, survey_instructions
from hardwon.memory.similarity import bare, likeness
from hardwon.proposals import impact_log
from hardwon.proposals.passages import Passage
from hardwon.proposals.proposal import read_proposals
from hardwon.store.files import Files
from hardwon.text import count, one_line
from hardwon.wiki.pages import log

KNOWN = "wiki/instructions.json"
_REWORDED = 0.5
_MOST_COMPARED = 200
_RULE_CHARACTERS = 600


class Known(BaseModel):
    version: Literal[1] = 1
    present: dict[str, list[str]] = Field({}, description="Each file's rules, as last seen.")
    removed: dict[str, str] = Field({}, description="Each rule that went, and from which file.")


def read_known(files: Files) -> Known:
    try:
        return Known.model_validate_json(files.read(KNOWN) or "{}")
    except ValidationError as error:
        raise HardwonError(
            f"{files.folder / KNOWN} is damaged, or from a newer Hardwon. "
            f"Restore it with `git checkout {KNOWN}` in {files.folder}."
        ) from error


def removed_rules(files: Files) -> dict[str, str]:
    """Those that have not come back, each with the file that it was in."""
    known = read_known(files)
    present = {rule for texts in known.present.values() for rule in texts}
    gone = {rule: path for rule, path in known.removed.items() if rule not in present}
    return _by_the_user(files, gone)


def notice_removed(files: Files, root: Path) -> None:
    """A rule that was reworded or moved is not removed. Each is recorded once, whatever branches
    come and go."""
    if not root.is_dir():
        return
    known = read_known(files)
    found, unread = project_instructions(root)
    found += survey_instructions(root, named(root, "agents.md"))[0]  # Moved there, it is not gone.
    now = {
        file.path: [_as_kept(rule.text) for rule in rules(file)]
        for file in without_exports(files.folder, found)
    }
    now |= {
        p: known.present[p]
        for p in unread.keys() & known.present.keys() - now.keys()
        if (root / p).exists()
    }
    if now == known.present:
        return
    before, after = ({rule for texts in f.values() for rule in texts} for f in (known.present, now))
    new = sorted(after - before)[:_MOST_COMPARED]
    for path, texts in known.present.items():
        went = {
            rule: path
            for rule in texts
            if rule not in after
            and rule not in known.removed
            and not any(likeness(rule, other) >= _REWORDED for other in new)
        }
        if gone := _by_the_user(files, went):
            known.removed |= gone
            what = f"{count(len(gone), 'rule')} of {path}"
            body = "The user had this in their own instructions, and took it out."
            impact_log.note(
                files, f"Tried and removed: {what}", body, "\n".join(f"-{r}" for r in gone)
            )
            log(files, f"The user removed {what}.")
    known.present = now
    files.write(KNOWN, known.model_dump_json(indent=1) + "\n")


def _by_the_user(files: Files, gone: dict[str, str]) -> dict[str, str]:
    """Less those that `accept` or `undo` took out, which a merge may bring here at any time."""
    for proposal in read_proposals(files) if gone else []:
        for change in proposal.changes if proposal.status in ("accepted", "undone") else []:
            if change.is_passage:
                made = Passage(change if proposal.status == "accepted" else change.reversed())
                gone = {
                    rule: path
                    for rule, path in gone.items()
                    if path != change.path or not _has(rule, made.old) or _has(rule, made.new)
                }
    return gone


def _has(rule: str, lines: list[str]) -> bool:
    return any(words in rule for words in map(_as_kept, lines) if any(map(str.isalnum, words)))


def _as_kept(text: str) -> str:
    return one_line(mask(bare(text)), _RULE_CHARACTERS)
