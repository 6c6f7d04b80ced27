"""A rule that the user types. It is accepted as it stands, and tied to its mistakes later."""

from hardwon.errors import HardwonError, Misuse
from hardwon.memory.similarity import same_rule
from hardwon.memory.skills import Purpose, Skill, purpose_path, read_skills, skill_path
from hardwon.proposals import guards
from hardwon.proposals.decisions import apply, decide, submit
from hardwon.proposals.failure import Failure
from hardwon.proposals.proposal import Change, Proposal, read_proposals, save
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project, ensure_thawed
from hardwon.wiki.pages import log

MAX_CHARACTERS = 600
_WHY = "You asked Hardwon to remember it."


def remember(project: Project, text: str, personal: bool = False) -> Proposal:
    if not 0 < len(text := text.strip()) <= MAX_CHARACTERS:
        raise Misuse(
            f"A rule needs some text, and at most {MAX_CHARACTERS} characters. "
            "Put a longer one into a file, and give that to `hardwon skills add`."
        )
    ensure_thawed(project)
    with project.change("Remember a rule") as files:
        for other in read_skills(files):
            if same_rule(other.body, text):
                raise HardwonError(f"That rule is in force already, as {other.name}.")
        skill = Skill.of_rule(text).named_apart(files)
        skill.scope = "personal" * personal
        proposal = Proposal(
            level="skill",
            name=skill.name,
            summary=_WHY,
            changes=[Change(path=skill_path(skill.name), after=skill.render())],
            author="user",
            trial=Trial(reason="It is tested once a round ties it to a mistake.", finished=True),
        )
        if reason := guards.holds_a_secret(proposal):
            raise HardwonError(f"Nothing was remembered. {reason}")
        submit(files, proposal)
        apply(files, proposal.changes)
        purpose = Purpose(origin="remembered", proposals=[proposal.id], why=_WHY)
        files.write(purpose_path(skill.name), purpose.render())
        decide(files, proposal, "accepted", "user")
    return proposal


def untied(files: Files) -> dict[str, Proposal]:
    """By name, the remembered rules in force that answer no known mistake yet."""
    names = {skill.name for skill in read_skills(files)}
    typed = (p for p in read_proposals(files) if (p.author, p.status) == ("user", "accepted"))
    return {p.name: p for p in typed if p.name in names and not p.mistakes}


def tie(files: Files, proposal: Proposal, failure: Failure) -> None:
    """From now on it has a record and tasks, as a learned rule has."""
    page = failure.pattern
    proposal.patterns, proposal.episodes = [page.name], page.episodes
    proposal.mistakes, proposal.signatures = page.mistakes, page.signatures
    proposal.detectors, proposal.example = page.detectors, failure.example
    proposal.trial = Trial()
    save(files, proposal)
    log(files, f"The user's rule {proposal.name} answers {page.name}, so no edit is needed.")
