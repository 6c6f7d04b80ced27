"""Proposals made by hand, for tests of what comes after the proposer."""

from hardwon.memory.agents import GENERALIST, ROUTING, Specialist, specialist_path
from hardwon.memory.skills import Skill, skill_path
from hardwon.proposals.decisions import submit
from hardwon.proposals.proposal import Change, Proposal


def lesson(files, text, level="skill", name="a-rule", **fields):
    if level == "skill":
        path, after = skill_path(name), Skill(name=name, description="Always.", body=text).render()
    elif level == "specialist":
        path, after = specialist_path(name), Specialist(name=name, prompt=text).render()
    else:
        name, path = level, GENERALIST if level == "generalist" else ROUTING
        after = f"{files.read(path) or ''}- {text}\n"
    cited = {"summary": "It went wrong.", "patterns": ["a-pattern"], "episodes": ["s1/p1"]}
    change = Change(path=path, before=files.read(path), after=after)
    return Proposal(level=level, name=name, changes=[change], **cited | fields)


def submit_lesson(project, text, **fields):
    with project.change("Propose") as files:
        proposal = lesson(files, text, **fields)
        submit(files, proposal)
    return proposal
