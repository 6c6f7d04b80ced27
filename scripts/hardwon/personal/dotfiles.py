"""`personal_dir`: personal rules as plain files, which other machines may change.

The agent can write there too, so nothing from there is in force until the user accepts it.
"""

from contextlib import suppress
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.memory.skills import Skill, read_skills, skill_path, slug
from hardwon.personal.copies import (
    Agreed,
    folder_of,
    lock,
    make_way,
    read_rules,
    shared_text,
    write_rule,
)
from hardwon.proposals import guards
from hardwon.proposals.decisions import submit, withdraw
from hardwon.proposals.proposal import Change, Proposal, read_proposals, save
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.news import tell_once
from hardwon.store.project import Project
from hardwon.text import has_conflict_markers, read_text

_MOST_FILES = 1_000
_MAX_BYTES = 20_000


def mirror(project: Project, outside: Path) -> None:
    """Write out what changed here, and propose what changed there."""
    folder = folder_of(project)
    with project.change("Offer what arrived among the personal rules") as files, lock(folder):
        offers = [proposal for proposal in read_proposals(files) if proposal.arrived]
        record = folder / f"agreed-{Path(locations.project_folder('', str(outside))).name}.json"
        known = Agreed.read(record)
        agreed, declined = dict(known.texts), dict(known.declined)
        if agreed and _is_unmounted(outside):
            raise HardwonError(f"{outside} is not there, so it is not kept in step")
        for proposal in offers:
            if (proposal.status, proposal.decided_by) == ("rejected", "user"):
                declined[proposal.name] = proposal.arrived or ""
                save(files, proposal.model_copy(update={"arrived": None}))
        ours, (theirs, unread) = read_rules(folder), _read_outside(outside)
        arrived = {}
        for name in sorted({*ours, *theirs, *agreed} - unread.keys()):
            here, there = ours.get(name), theirs.get(name)
            # Once accepted, what the user made of it is the newer text, if they reworded it.
            taken = [p for p in offers if p.name == name and p.status == "accepted"]
            was_taken = any(proposal.arrived == _checksum(there) for proposal in taken)
            for proposal in taken:
                save(files, proposal.model_copy(update={"arrived": None}))
            # A file that was rejected stays, until the user changes the rule that they kept.
            is_overruled = declined.get(name) == _checksum(there) and (
                not there or here != agreed.get(name)
            )
            if there not in (here, agreed.get(name)) and not (was_taken or is_overruled):
                arrived[name] = there
                continue
            if there != here:
                write_rule(outside, name, here)
            agreed[name] = here or ""
        declined = {
            n: old
            for n, old in declined.items()
            if n in unread or (n in arrived and _checksum(arrived[n]) == old)
        }
        texts = {name: text for name, text in agreed.items() if text}
        Agreed(texts=texts, declined=declined).write(record)
        arrived = {name: text for name, text in arrived.items() if name not in declined}
        standing = {(name, _checksum(text)) for name, text in arrived.items()}
        for proposal in offers:
            if proposal.status == "pending" and (proposal.name, proposal.arrived) not in standing:
                withdraw(files, proposal, "The file or the rule has changed since.")
        for name, text in arrived.items():
            earlier = (p for p in offers if p.name == name and p.decided_by != "gate")
            if all(p.arrived != _checksum(text) or p.status == "accepted" for p in earlier):
                _offer(files, name, text, outside)
    for problem in filter(None, unread.values()):
        tell_once(project, problem)


def _is_unmounted(outside: Path) -> bool:
    """git removes a folder with its last file, but an unmounted disk has not lost its rules."""
    if outside.exists():
        return False
    above = next(folder for folder in outside.parents if folder.exists())
    is_in_use = above == outside.parent and any(above.iterdir())
    return not (is_in_use or locations.find_worktree(str(above)))


def _checksum(text: str | None) -> str:
    return locations.stamp((text or "").encode())


def _read_outside(outside: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each rule as Hardwon would write it, and the other files, with what to say of each."""
    rules: dict[str, str] = {}
    unread = {}
    for file in sorted(outside.glob("[!.]*.md")):
        unread[name := file.stem] = ""
        with suppress(HardwonError, OSError):
            if (
                name != slug(name)
                or name == "readme"
                or not file.is_file()
                or len(rules) >= _MOST_FILES
            ):
                continue
            if has_conflict_markers(text := read_text(file, _MAX_BYTES)):
                unread[name] = (
                    f"{file} has git's conflict markers, so it is passed over. Finish the merge."
                )
                continue
            rules[name] = shared_text(Skill.parse(text, name).model_copy(update={"name": name}))
            del unread[name]
    return rules, unread


def _offer(files: Files, name: str, text: str | None, outside: Path) -> None:
    if text and any(s.name == name and not s.is_personal for s in read_skills(files)):
        make_way(files, name, ())
    change = Change.of(files, skill_path(name), text)
    is_shadowed = any(s.name == name and not s.is_personal for s in read_skills(files))
    if is_shadowed or change.before == change.after:
        return
    proposal = Proposal(
        level="skill",
        name=name,
        action="adopt" if text else "retire",
        summary=f"{outside / name}.md {'changed' if text else 'is gone'}, and not through Hardwon.",
        changes=[change],
        arrived=_checksum(text),
        flags=flags(change.added),
        trial=Trial(reason="Your own rules are not tested here.", finished=True),
    )
    if not guards.holds_a_secret(proposal):
        submit(files, proposal)
