"""A skill as it is shared: valid under the Agent Skills format, and holding nothing private."""

import hashlib
import re
from dataclasses import dataclass

from hardwon import hosts
from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.frontmatter import take, text_of
from hardwon.memory.skills import Skill, read_purpose, slug
from hardwon.memory.tripwires import declared
from hardwon.store.files import Files
from hardwon.text import one_line

SKILL_FILE = "SKILL.md"
REVISION = "hardwon-revision"
_VERDICT = "hardwon-verdict"
# What names a place on this machine, or would end the front matter for many readers.
_NOT_TO_SHARE = re.compile(r"(?<![\w.:/*}])[/~][\w.-]*/|file://|\[masked:|---")
_MAX_DESCRIPTION = 1024
_MAX_COMPATIBILITY = 500
# Claude Code runs !`this`, and a block fenced with ```!, when it loads a native skill.
_RUNS_ON_LOAD = re.compile(r"(?<!\S)!(?=`)|```(?=!)")


@dataclass(frozen=True)
class Native:
    name: str
    description: str
    body: str
    fields: dict[str, object]
    metadata: dict[str, str]  # The last of the fields.
    supporting: dict[str, bytes]
    moved: list[str]  # Front matter that the format has no place for, now under `metadata`.

    @property
    def files(self) -> dict[str, bytes]:
        return self.supporting | {SKILL_FILE: frontmatter.join(self.fields, self.body).encode()}


def has_learned_text(files: Files, name: str) -> bool:
    """Whether a model wrote any of the skill. If nobody can tell, it may have."""
    try:
        purpose = read_purpose(files, name)
    except (HardwonError, OSError):
        return True
    return purpose.origin == "learned" or bool(purpose.proposals)


def as_native(
    skill: Skill, supporting: dict[str, bytes], learned: bool, verdict: str = ""
) -> Native:
    """Its triggers and tripwires go under `metadata`, where only a teammate's Hardwon looks."""
    name = slug(skill.name) or "skill"
    scope = one_line(_field(_scope(skill)), _MAX_DESCRIPTION // 2)
    description, body = _field(skill.description).removesuffix(scope).strip(), skill.body
    room = _MAX_DESCRIPTION - len(scope) - bool(scope)
    if len(description) > room:
        description, body = one_line(description, room), f"{skill.description}\n\n{body}"
    description = f"{description} {scope}".strip()
    if learned:
        body = _RUNS_ON_LOAD.sub(r"\g<0> ", body)

    other = dict(skill.other)
    optional = {
        "license": _field(take(other, "license")),
        "compatibility": one_line(_field(take(other, "compatibility")), _MAX_COMPATIBILITY),
        "allowed-tools": _field(_spaced(take(other, "allowed-tools"))),
    }
    theirs = take(other, "metadata") or {}
    extra = other | (theirs if isinstance(theirs, dict) else {"note": theirs})
    metadata = {
        _field(key): _field(value)
        for key, value in extra.items()
        if key not in (REVISION, _VERDICT)
    }
    errors = [phrase for phrase in skill.errors if not _NOT_TO_SHARE.search(phrase)]
    wires = [wire for wire in skill.tripwires if not _NOT_TO_SHARE.search(str(declared(wire)))]
    ours = skill.model_copy(update={"errors": errors, "tripwires": wires, "source": ""}).metadata()
    ours |= {_VERDICT: verdict} if verdict else {}
    metadata |= {key: re.sub("-{3,}", "--", value) for key, value in ours.items()}
    fields: dict[str, object] = {"name": name, "description": description}
    fields |= {key: value for key, value in optional.items() if value}

    digest = hashlib.sha256(ascii([fields, metadata, body]).encode())
    for path, content in sorted(supporting.items()):
        digest.update(ascii([path, len(content)]).encode() + content)
    # The letter keeps YAML from taking it for a number.
    metadata[REVISION] = f"r{digest.hexdigest()[:10]}"
    fields["metadata"] = metadata
    return Native(name, description, body, fields, metadata, supporting, sorted(other))


def from_native(text: str, name: str) -> tuple[Skill, str] | None:
    """The skill behind an export, and its verdict. None for a skill that a person wrote."""
    skill = Skill.parse(text, name)
    metadata = skill.other.get("metadata")
    if not isinstance(metadata, dict) or not metadata.pop(REVISION, None):
        return None
    verdict = text_of(metadata.pop(_VERDICT, "")) or "no verdict"
    skill.other = {key: value for key, value in skill.other.items() if value}
    skill.description = skill.description.removesuffix(_field(_scope(skill))).strip()
    return skill, verdict


def _scope(skill: Skill) -> str:
    """The format has no way to limit a skill, so the limits are put to the agent in words."""
    limits = {
        "Use it when working on {}.": ", ".join(skill.paths),
        "Only for the {} subagent.": skill.agent,
        "Only for {}.": hosts.TITLES.get(skill.host, ""),
        "Only for these models: {}.": ", ".join(skill.only_models),
    }
    return " ".join(form.format(limit) for form, limit in limits.items() if limit)


def _spaced(value: object) -> object:
    return " ".join(map(text_of, value)) if isinstance(value, list) else value


def _field(value: object) -> str:
    """Many readers end the front matter at the next three hyphens, wherever those stand."""
    text = str(value).lower() if isinstance(value, bool) else text_of(value)
    return re.sub("-{3,}", "--", " ".join(text.split()))
