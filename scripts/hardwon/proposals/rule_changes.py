"""The changes to the store's files by which a rule is reworded, replaced, merged or retired."""

from collections.abc import Iterable

from hardwon.memory.rulebook import Rule
from hardwon.memory.similarity import bare
from hardwon.memory.skills import Skill, skill_files, skill_path
from hardwon.proposals.proposal import Change, Proposal
from hardwon.store.files import Files


def rewritten(rule: Rule, after: str | None) -> Change:
    return Change(path=rule.path, before=rule.stored, after=after)


def ending(rules: Iterable[Rule], changes: Iterable[Change] = ()) -> list[Change]:
    """`changes`, which now also take `rules` out of force. A skill that they rewrite stays."""
    by_path = {change.path: change for change in changes}
    for rule in rules:
        if rule.skill:
            by_path.setdefault(rule.path, rewritten(rule, None))
            continue
        change = by_path.get(rule.path, rewritten(rule, rule.stored))
        left = _with_item(change.after or "", rule, "")
        by_path[rule.path] = change.model_copy(update={"after": left if left.strip() else None})
    return list(by_path.values())


def replacing(files: Files, rules: Iterable[Rule], skill: Skill) -> list[Change]:
    """`skill` in the place of `rules`, under the name of one of them or a new one."""
    path = skill_files(files).get(skill.name, skill_path(skill.name))
    return ending(rules, [Change.of(files, path, skill.render())])


def turned_round(old: Skill, new: Skill) -> Skill:
    """For the same agents, files and projects. What enforced the old wish would fight the new."""
    kept = old.model_dump(include={"paths", "only_models", "host", "agent", "scope"})
    return new.model_copy(update=kept)


def as_skill(proposal: Proposal, files: Files, **fields: str) -> Proposal:
    """Its new rule, with `fields`. Only a skill has any, so a line of a list becomes one."""
    change, *others = proposal.changes
    if proposal.level == "skill":
        skill = Skill.parse(change.after or "", proposal.name)
    else:
        skill = Skill.of_rule(bare(change.added))
        # A habit's first words seldom say what it is about, and its wiki page's name does.
        name = next(iter(proposal.patterns), skill.name)
        skill = skill.model_copy(update={"name": name}).named_apart(files)
        if dropped := change.reversed().added.splitlines():  # The lines that it replaces still go.
            kept = (line for line in (change.before or "").splitlines() if line not in dropped)
            others.append(
                change.model_copy(update={"after": "".join(f"{x}\n" for x in kept) or None})
            )
        change = Change(path=skill_path(skill.name))
    text = skill.model_copy(update=fields).render()
    changes = [change.model_copy(update={"after": text}), *others]
    return proposal.model_copy(update={"level": "skill", "name": skill.name, "changes": changes})


def as_item(text: str) -> str:
    return f"- {' '.join(bare(text).split())}"


def with_item(rule: Rule, text: str) -> Change:
    """Other words for a rule of a list, in its place."""
    return rewritten(rule, _with_item(rule.stored, rule, f"{as_item(text)}\n"))


def with_words(skill: Skill, words: str) -> Skill:
    """What only repeated the old words must not go on saying them."""
    new = Skill.of_rule(words)
    wires = [
        wire.model_copy(update={"fix": new.as_fix}) if wire.fix == skill.as_fix else wire
        for wire in skill.tripwires
    ]
    description = skill.summary or new.description
    return skill.model_copy(update={"body": words, "description": description, "tripwires": wires})


def with_triggers(kept: Skill, others: Iterable[Skill]) -> Skill:
    """What brought or enforced the others now does so for this one."""
    skills = [kept, *others]
    merged = {
        field: list({repr(item): item for s in skills for item in getattr(s, field)}.values())
        for field in ("paths", "errors", "tripwires")
    }
    if not all(skill.paths for skill in skills):
        merged["paths"] = []  # One of them holds for all files.
    host = kept.host if all(skill.host == kept.host for skill in skills) else ""
    return kept.model_copy(update={**merged, "host": host})


def _with_item(stored: str, rule: Rule, new: str) -> str:
    lines, own = stored.splitlines(), rule.text.splitlines()
    kept, number = [], 0
    while number < len(lines):
        if [line.rstrip() for line in lines[number : number + len(own)]] == [
            x.rstrip() for x in own
        ]:
            kept.append(new)
            new, number = "", number + len(own)
        else:
            kept.append(f"{lines[number]}\n")
            number += 1
    return "".join(kept)
