"""Tripwires as a skill declares them: words and globs, and never a command or a pattern."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from hardwon import hosts
from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.fields import Items, Lines, Text, Words

_PROHIBITION = "True if the user forbids it: a second try then needs their permission."


class _Declared(BaseModel):
    model_config = ConfigDict(extra="forbid")


class CallTripwire(_Declared):
    """Turns back a call. With an `after_` or `unless_` field, only if that does not hold."""

    tool: Text = Field(hosts.SHELL, min_length=1, description=f"Such as {hosts.EXAMPLES}.")
    has: Words = Field(min_length=1, description="Words that the call has, the program first.")
    lacks: Words = Field([], description="A call with any of these words is let through.")
    after_running: Lines = Field([], description="Fine if one of these commands ran first.")
    after_writing: Items = Field([], description="Fine if such a file was written first. Globs.")
    once: bool = Field(False, description="What must come first holds for the rest of the session.")
    unless_asked: Lines = Field([], description="Fine if the user orders it by one of these.")
    prohibition: bool | None = Field(None, description=_PROHIBITION)
    fix: Text = Field(min_length=1, description="What to do instead.")

    def describe(self) -> str:
        text = f"Turns back a call to {self.tool} with `{' '.join(self.has)}`"
        text += f" and without {_either(self.lacks)}" if self.lacks else ""
        first = [f"{_either(self.after_running)} has run"] if self.after_running else []
        if self.after_writing:
            first.append(f"{_either(self.after_writing)} was written")
        since = "in this session" if self.once else "since the last edit"
        unless = [f"{' or '.join(first)} {since}"] if first else []
        if self.unless_asked:
            unless.append(f"you ask for {_either(self.unless_asked)}")
        return f"{text}, unless {', or '.join(unless)}." if unless else f"{text}."


class TextTripwire(_Declared):
    """Turns back a call that would write some text into a file."""

    text: Lines = Field([], description="Literal phrases. Any one is wrong. Empty: any text.")
    files: Items = Field([], description="Globs. Empty: the skill's paths, or else any file.")
    lacks: Words = Field([], description="Let through if its path or new text has one of these.")
    prohibition: bool | None = Field(None, description=_PROHIBITION)
    fix: Text = Field(min_length=1, description="What to write instead.")

    @model_validator(mode="after")
    def _tests_something(self) -> "TextTripwire":
        if not (self.text or self.files):
            raise ValueError("it needs `text` or `files`")
        return self

    def describe(self) -> str:
        where = f" into {_either(self.files)}" if self.files else ""
        unless = f", unless it has {_either(self.lacks)}" if self.lacks else ""
        return f"Turns back a call that writes {_either(self.text) or 'anything'}{where}{unless}."


class StopTripwire(_Declared):
    """Holds the agent when it stops, if the check has not run since the last edit."""

    check: Words = Field(min_length=1, description="The words of the check's command.")
    fix: Text = Field(min_length=1, description="What to do before stopping.")

    def describe(self) -> str:
        check = " ".join(self.check)
        return f"Sends the agent back to work if `{check}` has not run since its last edit."


class TogetherTripwire(_Declared):
    """Holds the agent when it stops, if the turn changed some files and not others."""

    changed: Items = Field(min_length=1, description="Globs: a change to such a file")
    needs: Items = Field(min_length=1, description="Globs: needs a change to one of these.")
    fix: Text = Field(min_length=1, description="What to do before stopping.")

    def describe(self) -> str:
        changed, needs = _either(self.changed), _either(self.needs)
        return f"Sends the agent back to work if it changed {changed}, but not {needs}."


Tripwire = CallTripwire | TextTripwire | StopTripwire | TogetherTripwire
_BY_FIELD: dict[str, type[Tripwire]] = {
    "check": StopTripwire,
    "text": TextTripwire,
    "files": TextTripwire,
    "changed": TogetherTripwire,
}


def parse_tripwires(value: object) -> list[Tripwire]:
    value = frontmatter.load(value) if isinstance(value, str) else value
    if not value:
        return []
    wires = []
    for number, wire in enumerate(value if isinstance(value, list) else [value], 1):
        kinds = (kind for key, kind in _BY_FIELD.items() if isinstance(wire, dict) and key in wire)
        try:
            wires.append(next(kinds, CallTripwire).model_validate(wire))
        except ValidationError as error:
            fault = error.errors()[0]
            raise HardwonError(
                f"Tripwire {number}: {': '.join([*map(str, fault['loc']), fault['msg']])}. "
                "Give it a `fix`, and `has`, `text`, `check`, or `changed` with `needs`."
            ) from error
    return wires


def render_tripwires(wires: list[Tripwire]) -> str:
    return frontmatter.dump([declared(wire) for wire in wires], inline_lists=True) if wires else ""


def declared(wire: Tripwire) -> dict[str, Any]:
    return {name: value for name, value in wire if value or (name, value) == ("prohibition", False)}


def _either(items: list[str]) -> str:
    return " or ".join(f"`{item}`" for item in items)
