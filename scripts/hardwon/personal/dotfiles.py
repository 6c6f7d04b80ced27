"""`personal_dir`: personal rules as plain files, which other machines may change.

The agent can write there too, so nothing from there is in force until the user accepts it.
"""

from contextlib import suppress
from pathlib import Path

from hardwon.base import locations
from hardwon.errors import HardwonError
from hardwon.memory.skills import Skill, read_skills, skill_path, slug
from hardwon.personal.copies import Agreed, folder_of, lock, read_rules, shared_text, write_rule
from hardwon.proposals import guards
from hardwon.proposals.decisions import submit
from hardwon.proposals.proposal import Change, Proposal, read_proposals, save
from hardwon.proposals.retiring import withdraw
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import read_text

_MOST_FILES = 200
_MAX_BYTES = 20_000


def mirror(project: Project, outside: Path) -> None:
    """Write out what changed here, and propose what changed there."""
    folder = folder_of(project)
    with project.change("Offer what arrived among the personal rules") as files, lock(folder):
        offers = [proposal for proposal in read_proposals(files) if proposal.arrived]
        record = folder / f"agreed-{Path(locations.project_folder('', str(outside))).name}.json"
        agreed = Agreed.model_validate_json(locations.read_line(str(record)) or "{}").texts
        if agreed and not outside.is_dir():
            return  # A disk that is not mounted has not lost its rules.
        ours, (theirs, unread) = read_rules(folder), _read_outside(outside)
        arrived = {}
        for name in sorted({*ours, *theirs, *agreed} - unread):
            here, there = ours.get(name), theirs.get(name)
            # Once accepted, what the user made of it is the newer text, if they reworded it.
            taken = [p for p in offers if p.name == name and p.status == "accepted"]
            was_taken = any(proposal.arrived == _checksum(there) for proposal in taken)
            for proposal in taken:
                save(files, proposal.model_copy(update={"arrived": None}))
            if there not in (here, agreed.get(name)) and not was_taken:
                arrived[name] = there
                continue
            if there != here:
                write_rule(outside, name, here)
            agreed[name] = here or ""
        kept = Agreed(texts={name: text for name, text in agreed.items() if text})
        locations.replace_file(str(record), kept.model_dump_json().encode())
        standing = {(name, _checksum(text)) for name, text in arrived.items()}
        for proposal in offers:
            if proposal.status == "pending" and (proposal.name, proposal.arrived) not in standing:
                withdraw(files, proposal, "The file or the rule has changed since.")
        for name, text in arrived.items():
            earlier = (p for p in offers if p.name == name and p.decided_by != "gate")
            if all(p.arrived != _checksum(text) or p.status == "accepted" for p in earlier):
                _offer(files, name, text, outside)


def _checksum(text: str | None) -> str:
    return locations.stamp((text or "").encode())


def _read_outside(outside: Path) -> tuple[dict[str, str], set[str]]:
    """Each rule as Hardwon would write it, and the names of files that are no rule."""
    rules, unread = {}, set()
    for file in sorted(outside.glob("[!.]*.md"))[:_MOST_FILES]:
        unread.add(name := file.stem)
        with suppress(HardwonError, OSError):
            if name == slug(name) and name != "readme" and file.is_file():
                skill = Skill.parse(read_text(file, _MAX_BYTES), name)
                rules[name] = shared_text(skill.model_copy(update={"name": name}))
                unread.remove(name)
    return rules, unread


def _offer(files: Files, name: str, text: str | None, outside: Path) -> None:
    change = Change(path=skill_path(name), before=files.read(skill_path(name)), after=text)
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
