"""A rule that the user types. It is accepted as it stands, and tied to its mistakes later."""

from collections.abc import Container, Sequence

from hardwon.errors import HardwonError, Misuse
from hardwon.memory.contradictions import reverses
from hardwon.memory.instructions import InstructionFile
from hardwon.memory.rulebook import SHORT
from hardwon.memory.similarity import says_the_same, wording, words
from hardwon.memory.skills import Skill, skill_path
from hardwon.mistakes.groups import Group
from hardwon.proposals import guards, instruction_edits
from hardwon.proposals.decisions import put_into_force, withdraw
from hardwon.proposals.failure import Failure, example_of
from hardwon.proposals.origins import Origins, rules_in_force
from hardwon.proposals.own_tools import owner_of
from hardwon.proposals.proposal import Change, Proposal, pending, read_proposals, save
from hardwon.proposals.retiring import in_force
from hardwon.proposals.rule_changes import ending, turned_round
from hardwon.proposals.told import Told, own_rules, users_rules
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.wiki.pages import log

_WHY = "You asked Hardwon to remember it."


def remember(
    project: Project,
    text: str,
    personal: bool = False,
    replace: str = "",
    taken: Container[str] = (),
    against: Group | None = None,
    paths: Sequence[str] = (),
) -> Proposal:
    """It takes the place of the rule `replace`, and of any that it says the exact opposite of.

    `taken` are names that it must not get. `against` is the mistake that it answers, if known.
    """
    if not 0 < len(text := text.strip()) <= SHORT:
        raise Misuse(
            f"A rule needs some text, and at most {SHORT} characters. "
            "Put a longer one into a file, and give that to `hardwon skills add`."
        )
    with project.change_rules("Remember a rule") as files:
        told = [*own_rules(files), *users_rules(project)]
        old = [_named(project, files, replace)] if replace else []
        personal = personal or any(one.own and one.own.is_personal for one in old)
        others = [one for one in told if one.id not in {o.id for o in old}]
        # A rule for some files only, or under a heading in the user's file, may not cover it.
        alike = (one for one in others if wording(one.text) == wording(text))
        same = next((one for one in alike if _covers(one, paths)), None)
        if same and not old:
            raise HardwonError(
                f"That rule is in force already: {same.quoted}. {_step(same, personal)}"
            )
        if not paths:  # For some files, the opposite is an exception.
            old += [one for one in others if _is_turned_round(one, text, personal)]

        skill = Skill.of_rule(text)
        if against and (opening := text.partition(": ")[0]).count(" ") > 1:
            skill.name = Skill.of_rule(opening).name  # A suggested rule goes on with its reason.
        skill = skill.named_apart(files, taken)
        if replace and old[0].own and old[0].own.skill:
            skill = turned_round(old[0].own.skill, skill)
        skill.scope = "personal" if personal else ""
        skill.host = skill.host or owner_of(project, against.occurrences if against else [])
        skill.paths = list(paths) or skill.paths
        # `--replace` may follow the very rule, once Hardwon has named what it contradicts.
        new = [] if same else [Change(path=skill_path(skill.name), after=skill.render())]
        proposal = _proposal(project, skill.name, new, old, text)
        if against:
            proposal.mistakes, proposal.trial = against.ids, Trial()
            made = (m for m in against.occurrences if m.id in against.ids)
            proposal.episodes = list(dict.fromkeys(m.episode for m in made))
            proposal.example = example_of(against.example)
        if reason := guards.holds_a_secret(proposal):
            raise HardwonError(f"Nothing was remembered. {reason}")
        put_into_force(project, files, proposal)
        for other in pending(files):
            if other.action == "lesson" and {*other.mistakes} & {*proposal.mistakes}:
                withdraw(files, other, f"You have made {proposal.name} the rule for this mistake.")
    return proposal


def alike(project: Project, text: str) -> list[Told]:
    """Rules in nearly the same words. Only the user can tell if the difference is meant."""
    told, own = [*own_rules(project.files()), *users_rules(project)], words(text)

    def is_alike(other: list[str]) -> bool:
        return len(own) == len(other) > 3 and sum(map(str.__ne__, own, other)) == 1

    same = [one for one in told if wording(one.text) == wording(text)]
    near = [one for one in told if is_alike(words(one.text)) or says_the_same(one.text, text)]
    return [one for one in (*same, *near) if one.text != text or not one.own]


def is_told(project: Project, text: str) -> bool:
    told = [*own_rules(project.files()), *users_rules(project)]
    return any(wording(one.text) == wording(text) or says_the_same(one.text, text) for one in told)


def untied(files: Files) -> dict[str, Proposal]:
    """By name, the remembered rules in force that answer no known mistake yet."""
    rules = (rule for rule in rules_in_force(files) if rule.skill and not rule.mistakes)
    return {rule.name: p for rule in rules for p in rule.lessons if p.author == "user"}


def tie(files: Files, proposal: Proposal, failure: Failure) -> None:
    """From now on it has a record and tasks, as a learned rule has."""
    page = failure.pattern
    proposal.patterns, proposal.episodes = [page.name], page.episodes
    proposal.mistakes, proposal.signatures = page.mistakes, page.signatures
    proposal.detectors, proposal.example = page.detectors, failure.example
    proposal.trial = Trial()
    save(files, proposal)
    log(files, f"The user's rule {proposal.name} answers {page.name}, so no edit is needed.")


def _named(project: Project, files: Files, typed: str) -> Told:
    """A rule of Hardwon's, or as FILE:LINE one of the user's."""
    path, _, line = typed.removeprefix("./").rpartition(":")
    if not (path and line.isdecimal()):
        return Told.of(Origins(read_proposals(files)).traced(in_force(files, typed), files))
    for one in users_rules(project, everywhere=True):
        if (
            one.path == path
            and one.written
            and one.written.line <= int(line) <= one.written.end_line
        ):
            if instruction_edits.is_editable(InstructionFile(path, "")):
                return one
            raise HardwonError(f"{path} is outside the project. Delete that line yourself.")
    raise HardwonError(f"There is no rule at {typed}. `hardwon audit --all` lists each one.")


def _covers(one: Told, paths: Sequence[str]) -> bool:
    if not one.own:
        return False
    return not one.own.only_for or bool(paths and {*paths} <= {*one.own.only_for})


def _step(same: Told, personal: bool) -> str:
    if same.own and personal and not same.own.is_personal:
        return f"`hardwon scope {same.id} personal` makes it hold in all your projects."
    return f"`hardwon edit {same.id} TEXT` rewords it."


def _is_turned_round(one: Told, text: str, personal: bool) -> bool:
    """To type the very opposite is to end a rule, but not in projects that this one is not for."""
    if not one.own or one.own.is_personal > personal or one.own.is_from_library or one.own.only_for:
        return False
    return reverses(text, one.in_full) and reverses(one.in_full, text)


def _proposal(
    project: Project, name: str, new: list[Change], old: list[Told], text: str
) -> Proposal:
    changes = ending([one.own for one in old if one.own], new)
    changes += [
        instruction_edits.passage_change(project.root, rule.path, rule.text, "", rule.line)
        for rule in (one.written for one in old if one.written)
    ]
    # Other words for the same rule are no change of mind, so its lessons stay with it.
    turned = {one.id: one.text for one in old if not new or wording(one.text) != wording(text)}
    first = old[0].own if old else None
    return Proposal(
        level="skill" if new else first.level if first else "instructions",
        name=name if new else first.name if first else old[0].path,
        action="lesson" if new else "retire",
        summary=_WHY,
        changes=changes,
        replaces=turned,
        author="user",
        trial=Trial(reason="It is tested once a round ties it to a mistake.", finished=True),
    )
