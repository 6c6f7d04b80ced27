"""Rules that repeat or contradict each other: by their words, and as a model has read them."""

import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from hardwon.disk import locations
from hardwon.memory.contradictions import contradicting_pairs
from hardwon.memory.rulebook import SHORT
from hardwon.memory.similarity import repeats, same_wording
from hardwon.proposals.told import Told, own_rules, users_rules
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record

COMPARED = "wiki/compared.json"
_TOLD = "clashes-told"


class Finding(BaseModel):
    """Two rules, by their keys. Of two that repeat each other, `first` says all that both do."""

    relation: Literal["repeats", "contradicts"]
    first: str
    second: str


class Compared(BaseModel):
    """What a model was asked about, so that it is paid for once. It holds only checksums."""

    version: Literal[1] = 1
    rules: list[str] = Field([], description="The keys of those compared with all the others.")
    findings: list[Finding] = []
    heard: dict[str, bool] = Field({}, description="By remark: whether it was a change of mind.")


class Overlap(NamedTuple):
    first: Told
    second: Told


def read_compared(files: Files) -> Compared:
    return read_record(files, COMPARED, Compared)


def mark_compared(files: Files, keys: list[str], findings: Iterable[Finding] = ()) -> None:
    record = read_compared(files)
    record.rules = list(dict.fromkeys([*record.rules, *keys]))
    record.findings += [found for found in findings if found not in record.findings]
    write_record(files, COMPARED, record)


def clashes(files: Files, told: list[Told]) -> list[Overlap]:
    """Those with a rule of Hardwon's in them. Of two such rules, the newer one is first."""
    pairs = contradicting_pairs([(one.path, one.in_full) for one in told])
    found = [Overlap(told[a], told[b]) for a, b in pairs]
    found += by_meaning(files, told, "contradicts")
    ordered = (sorted(pair, key=lambda t: -t.own.since if t.own else 0) for pair in found)
    return list(
        {
            (new.id, old.id): Overlap(new, old)
            for new, old in ordered
            if new.own and _can_meet(new, old)
        }.values()
    )


def repeated(files: Files, told: list[Told]) -> list[Overlap]:
    """The second of each can go. By words, that is the shorter one."""
    told = sorted(told, key=lambda one: -len(one.text))
    texts = [one.text for one in told]
    same = repeats(texts) | same_wording(texts)
    found = [Overlap(told[first], told[second]) for second, first in sorted(same.items())]
    return [*found, *by_meaning(files, told, "repeats")]


def by_meaning(files: Files, told: list[Told], relation: str) -> Iterator[Overlap]:
    by_key = {one.key: one for one in reversed(told)}
    for found in read_compared(files).findings:
        if found.relation == relation and {found.first, found.second} <= by_key.keys():
            yield Overlap(by_key[found.first], by_key[found.second])


def untold_clashes(project: Project) -> list[str]:
    """A line for the user about each clash that they have not been shown, however it came about."""
    files, path = project.files(), str(project.cache / _TOLD)
    own = own_rules(files)
    found = clashes(files, [*own, *users_rules(project, everywhere=True)]) if own else []
    lines = {" ".join(sorted([new.key, old.key])): describe(new, old) for new, old in found}
    told = locations.read_line(path).splitlines()
    if list(lines) != told:
        locations.replace_file(path, "\n".join(lines).encode(), sync=False)
    return [line for pair, line in lines.items() if pair not in told]


def describe(new: Told, old: Told) -> str:
    return f"{new.quoted} contradicts {old.quoted}, and the agent gets both. {_step(new, old)}."


def _step(new: Told, old: Told) -> str:
    """What settles it. A rule of several sentences may say more, so it is not simply ended."""
    if old.own:
        where = ", in all your projects" if old.own.is_personal else ""
        if old.is_one_sentence:
            return f"`hardwon skills retire {old.id}` ends the second{where}"
        return f"`hardwon edit {old.id} TEXT` rewords the second{where}"
    if os.path.isabs(old.path) or not old.is_one_sentence or len(new.text) > SHORT:
        return f"Change that line, or end the first with `hardwon skills retire {new.id}`"
    typed = "TEXT" if set(new.text) & set('"`$\\!\n') else f'"{new.text}"'
    return f"`hardwon remember --replace {old.id} {typed}` deletes the second from its file"


def _can_meet(first: Told, second: Told) -> bool:
    """Rules for other files, agents or models are each for their own."""
    if first.host and not second.reaches(first.host):
        return False
    a, b = (one.own and one.own.skill for one in (first, second))
    if not (a and b):
        return True
    limits = (
        (a.paths, b.paths),
        (a.only_models, b.only_models),
        (a.agent.split(), b.agent.split()),
    )
    return all(not (ours and theirs) or {*ours} & {*theirs} for ours, theirs in limits)
