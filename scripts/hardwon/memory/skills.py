"""Skills: `SKILL.md` in the Agent Skills format, and the `PURPOSE.md` beside it."""

import base64
import re
import unicodedata
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any, Literal
from urllib.parse import quote, unquote

from pydantic import BaseModel, Field

from hardwon import hosts
from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.fields import Items, Lines, Text
from hardwon.memory.frontmatter import take, text_of
from hardwon.memory.tripwires import (
    CallTripwire,
    TextTripwire,
    Tripwire,
    parse_tripwires,
    render_tripwires,
)
from hardwon.store.files import Files
from hardwon.text import decode, one_line
from hardwon.wording import is_ban

# The format allows only text under `metadata`, and asks for keys that no other tool would pick.
_PREFIX = "hardwon-"
_WORDS_OF_A_NAME = 6
_ONE_RULE = 600  # In a longer text, a "never" is likely to be about something else.
_LISTS = ("paths", "errors", "only_models")
_PATTERN_LINK = re.compile(r"\]\(\.\./\.\./wiki/(?:patterns|archive)/([^)\s]+)\.md\)")
_PATTERNS_HEADING = "## Patterns"
# The store holds plain text. A file that would not survive as such is kept under this ending.
_ENCODED = ".hardwon-base64"


class Skill(BaseModel):
    name: str
    description: Text = ""
    body: str = ""
    paths: Items = Field([], description="Globs. Touching a matching file brings the skill.")
    errors: Lines = Field([], description="Literal phrases in a failing call's output.")
    tripwires: list[Tripwire] = []
    only_models: Items = Field([], description="Parts of model names. Empty: every model.")
    host: Text = Field("", description="The one agent that it is for. Empty: every agent.")
    agent: Text = Field("", description="The specialist that it belongs to, if any.")
    scope: Text = Field("", description="`personal`: it holds in all of the user's projects.")
    source: Text = Field("", description="The instruction file whose rule it enforces, if any.")
    other: dict[str, Any] = Field({}, description="Front matter that Hardwon does not use.")

    @classmethod
    def parse(cls, text: str, fallback_name: str) -> "Skill":
        """Raises HardwonError if the text is no skill, or a tripwire in it makes no sense."""
        fields, body = frontmatter.split(text)
        name = slug(text_of(take(fields, "name"))) or slug(fallback_name) or "skill"
        description = text_of(take(fields, "description")) or _opening(body)
        if "\0" in text or not description:
            raise HardwonError("It is not text." if "\0" in text else "It is empty.")
        metadata = fields.pop("metadata") if isinstance(fields.get("metadata"), dict) else {}
        ours = {
            key: take(metadata, _key(key))
            for key in (*_LISTS, "host", "agent", "scope", "source", "tripwires")
        }
        # Claude Code's own skills say `paths` at the top, with the same meaning.
        ours["paths"] = ours["paths"] or take(fields, "paths")
        ours["tripwires"] = parse_tripwires(ours["tripwires"])
        ours["host"] = slug(text_of(ours["host"]))
        if ours["host"] not in ("", *hosts.TITLES):
            raise HardwonError(f"Make its `{_key('host')}` {' or '.join(hosts.TITLES)}.")
        other = fields | ({"metadata": metadata} if metadata else {})
        return cls(name=name, description=description, body=body.strip("\n"), other=other, **ours)

    @classmethod
    def of_rule(cls, text: str) -> "Skill":
        """A skill for a sentence or two, named after its first words."""
        name = slug("-".join(name_words(text)[:_WORDS_OF_A_NAME])) or "rule"
        return cls(name=name, description=one_line(text, 120), body=text)

    @property
    def summary(self) -> str:
        """Its description, unless that only repeats how the body begins."""
        is_opening = " ".join(self.body.split()).startswith(self.description.rstrip("\u2026"))
        return "" if is_opening else self.description

    def prohibits(self, wire: Tripwire) -> bool:
        """Unless it says, a tripwire does if it waits for the user's word, or its rule says never.

        What merely cures an error is no prohibition, however it is worded.
        """
        if not isinstance(wire, CallTripwire | TextTripwire):
            return False
        if wire.prohibition is not None:
            return wire.prohibition
        if isinstance(wire, CallTripwire) and wire.unless_asked:
            return True
        said = f"{wire.fix}\n{self.body if len(self.body) <= _ONE_RULE else ''}"
        return not self.errors and is_ban(said)

    def describe(self, wire: Tripwire) -> str:
        if not self.prohibits(wire):
            return wire.describe()
        return f"{wire.describe()} It is a prohibition: a second try needs your permission."

    def named_apart(self, files: Files, taken: Container[str] = ()) -> "Skill":
        """With a number after its name, if another skill has or had that, or it is `taken`."""
        names = (f"{self.name}-{number}" if number > 1 else self.name for number in count(1))
        free = next(
            name for name in names if name not in taken and not files.under(f"skills/{name}")
        )
        return self.model_copy(update={"name": free})

    @property
    def is_personal(self) -> bool:
        return self.scope.lower() == "personal"

    @property
    def only_in(self) -> list[str]:
        """The agent and the models that it is limited to, as people call them."""
        return [*filter(None, [hosts.TITLES.get(self.host)]), *self.only_models]

    @property
    def is_private(self) -> bool:
        """Whether its words come from a file that the user does not share."""
        return self.source.startswith("/") or self.source.lower().endswith(".local.md")

    @property
    def as_fix(self) -> str:
        """What its tripwire says, if nobody has worded that."""
        return one_line(self.body or self.description, 400)

    def metadata(self) -> dict[str, str]:
        """Hardwon's own fields, as they stand in the front matter."""
        ours = {key: "\n".join(getattr(self, key)) for key in _LISTS}
        ours |= {"host": self.host, "agent": self.agent, "scope": self.scope, "source": self.source}
        ours["tripwires"] = render_tripwires(self.tripwires)
        return {_key(key): value for key, value in ours.items() if value}

    def render(self) -> str:
        fields = {"name": self.name, "description": self.description} | self.other
        if metadata := self.metadata():
            theirs = fields.get("metadata") or {}
            fields["metadata"] = (
                theirs if isinstance(theirs, dict) else {"note": text_of(theirs)}
            ) | metadata
        return frontmatter.join(fields, self.body)


class Purpose(BaseModel):
    """Why a skill exists. It is for the user and the proposer, and never reaches the agent."""

    version: Literal[1] = 1
    origin: Literal["learned", "remembered", "added"] = "added"
    model: Text = Field("", description="The model that the skill was written for.")
    patterns: Lines = Field([], description="The names of the wiki pages behind it.")
    proposals: Lines = Field([], description="The ids of its revisions, oldest first.")
    pinned: bool = False
    why: str = ""

    @classmethod
    def parse(cls, text: str) -> "Purpose":
        """A field that makes no sense gets its default. Only a newer format is refused."""
        fields, body = frontmatter.split(text)
        if isinstance(version := fields.get("version"), int) and version > 1:
            raise HardwonError(f"PURPOSE.md has format {version}. Update Hardwon to read it.")
        why, heading, links = f"\n{body}".rpartition(f"\n{_PATTERNS_HEADING}\n")
        patterns = [unquote(name) for name in _PATTERN_LINK.findall(links)] if heading else []
        origin: Any = text_of(fields.get("origin")).lower()
        # Notes that a person wrote among the links are kept.
        notes = [line for line in links.split("\n") if not _PATTERN_LINK.search(line)]
        return cls(
            origin=origin if origin in ("learned", "remembered") else "added",
            model=fields.get("model"),
            patterns=patterns,
            proposals=fields.get("proposals"),
            pinned=text_of(fields.get("pinned")).lower() in ("true", "yes"),
            why=("\n".join([why, *notes]) if patterns else body).strip(),
        )

    def render(self) -> str:
        links = [f"- [{name}](../../wiki/patterns/{quote(name)}.md)" for name in self.patterns]
        parts = [self.why.strip(), *([_PATTERNS_HEADING, "\n".join(links)] if links else [])]
        return frontmatter.join(self.model_dump(exclude={"patterns", "why"}), "\n\n".join(parts))


def name_words(text: str) -> list[str]:
    return _words(re.sub("['\u2019]", "", text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())


def slug(text: str) -> str:
    """A name that the Agent Skills format accepts. Empty if `text` has no letter or digit."""
    words = _words(text)
    # 64 letters of any script must also fit a file name of 255 bytes.
    return "-".join(words)[:64].encode()[:200].decode(errors="ignore").rstrip("-")


def skill_path(name: str) -> str:
    return f"skills/{name}/SKILL.md"


def purpose_path(name: str) -> str:
    return f"skills/{name}/PURPOSE.md"


def read_skills(files: Files) -> list[Skill]:
    """Every skill that can be read, by name. A skill's name is that of its folder."""
    return survey_skills(files)[0]


def survey_skills(files: Files) -> tuple[list[Skill], dict[str, str]]:
    """The skills that can be read, and what is wrong with each of the others."""
    skills: dict[str, Skill] = {}
    damaged: dict[str, str] = {}
    for path in files.under("skills"):
        _, name, *rest = path.split("/")
        if [part.lower() for part in rest] == ["skill.md"] and name not in skills:
            try:
                skill = _parsed(files.read(path) or "", name)
                skills[name] = skill.model_copy(update={"name": name})
            except (HardwonError, OSError) as error:
                damaged[name] = f"{files.folder / path} is not in force. {error}"
    return [skills[name] for name in sorted(skills)], damaged


# One command may look at the memory many times, with and without an edit.
_parsed = lru_cache(maxsize=2_000)(Skill.parse)


def skill_files(files: Files) -> dict[str, str]:
    """The path of each skill's text, by name. One put there by hand may be `skill.md`."""
    parts = (path.split("/") for path in reversed(files.under("skills")))
    return {p[1]: "/".join(p) for p in parts if len(p) == 3 and p[2].lower() == "skill.md"}


def read_purpose(files: Files, name: str) -> Purpose:
    """A skill with no `PURPOSE.md` counts as added by the user."""
    return Purpose.parse(files.read(purpose_path(name)) or "")


def _key(field: str) -> str:
    return _PREFIX + field.replace("_", "-")


def _opening(body: str) -> str:
    """Stands in for a missing description: the title and the first paragraph."""
    blocks = [block.strip() for block in body[:4000].split("\n\n") if block.strip()]
    opening = blocks[:2] if blocks and blocks[0].startswith("#") else blocks[:1]
    prose = [block.lstrip("#> ") for block in opening if not block.startswith("```")]
    return one_line(": ".join(prose or opening), 300)


def is_supporting(path: str) -> bool:
    """Whether a path within a skill's folder goes along with the skill to the agent."""
    return path.lower() not in ("skill.md", "purpose.md")


def write_supporting(files: Files, name: str, path: str, content: bytes) -> None:
    text = decode(content)
    if text.encode() != content or "\0" in text or path.endswith(_ENCODED):
        path, text = path + _ENCODED, base64.encodebytes(content).decode()
    files.write(f"skills/{name}/{path}", text)


def read_supporting(files: Files, name: str) -> dict[str, bytes]:
    """Each file's exact bytes, by its path within the skill's folder."""
    found = {}
    for stored in files.under(f"skills/{name}"):
        path = stored.removeprefix(f"skills/{name}/")
        if is_supporting(path):
            with suppress(OSError, ValueError):
                found[path.removesuffix(_ENCODED)] = _content(files, stored)
    return found


def _content(files: Files, stored: str) -> bytes:
    text = files.read(stored) or ""
    if stored.endswith(_ENCODED):
        return base64.b64decode(text)
    # A file that was put into the store by hand may be binary as it is.
    file = files.folder / stored
    return raw if file.is_file() and decode(raw := file.read_bytes()) == text else text.encode()
