"""A detector says whether a trace shows a mistake. It is data: literal words, never a pattern."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from hardwon import hosts
from hardwon.actions.match import Match, adds
from hardwon.actions.shell import has_word
from hardwon.traces.calls import (
    acts,
    is_edit,
    went_wrong,
)
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call, turned_back

MAX_WORDS = 12
MAX_WORD_LENGTH = 200

_Word = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_WORD_LENGTH)
]


class Detector(BaseModel):
    """Matches a call for which every given field holds."""

    model_config = ConfigDict(extra="forbid")

    tool: str = Field("", description=f"The tool's name, such as {hosts.EXAMPLES}.")
    program: str = Field(
        "", description="A command's first word. `input_has` then looks at that command alone."
    )
    runs: list[_Word] = Field(
        [],
        max_length=MAX_WORDS,
        description="A program and its subcommands, however launched: `pytest` matches "
        "`uv run pytest`, and `./check` matches `sh check`. Neither matches `cat` of that file.",
    )
    input_has: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Whole words or phrases, all in the call's input."
    )
    input_lacks: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Whole words or phrases, none in the call's input."
    )
    writes: str = Field(
        "",
        max_length=MAX_WORD_LENGTH,
        description="The end of a path that it writes, in any way; or, ending in /, a folder.",
    )
    wrote: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Whole words or phrases, all new in a file it writes."
    )
    output_has: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Pieces of text, all in its output, in any case."
    )
    failed: bool | None = Field(
        None, description="True: the call failed, also behind a pipe. False: it worked."
    )
    rejected: bool | None = Field(None, description="True: the user turned the call down.")
    finished_without: Detector | None = Field(
        None, description="The turn did some work, and ended with no call that matches this."
    )

    @model_validator(mode="after")
    def _tests_something(self) -> Detector:
        sought = self.words or self.writes or self.wrote or self.output_has
        if not (self.tool or sought or self.rejected or self.finished_without):
            raise ValueError("a detector needs a tool, a program, or words to look for")
        return self

    @property
    def words(self) -> list[str]:
        """All that it looks for in a call's input."""
        return [word for word in (self.program, *self.runs, *self.input_has) if word]

    def matches(self, call: Call) -> bool:
        """No single call shows what a turn left undone. Only `fires` can tell that."""
        return not self.finished_without and self._holds_for(call)

    def fires(self, episode: Episode) -> bool:
        if not (undone := self.finished_without):
            return any(map(self.matches, episode.calls))
        calls = episode.calls
        work = filter(acts, calls)
        # A file may be written at any time, but a check says nothing of edits that came after it.
        edits = [number for number, call in enumerate(calls) if is_edit(call, episode.worktree)]
        since = edits[-1] if edits and undone.runs else 0
        return any(map(self._holds_for, work)) and not any(map(undone.matches, calls[since:]))

    def first_in(self, episode: Episode) -> Call | None:
        """The call that made the mistake: none that was turned back, sought it or mended it."""
        if self.finished_without:
            return episode.calls[-1] if self.fires(episode) else None
        denied = turned_back(episode.events)
        calls = (call for call in episode.calls if call.id not in denied and self.matches(call))
        return next((call for call in calls if not self._only_names_it(call)), None)

    def _only_names_it(self, call: Call) -> bool:
        if not self.input_has or self.program or self.runs or self.failed or self.output_has:
            return False
        if not call.action.is_editing:
            is_its_tool = self.tool and not call.action.line
            return not (is_its_tool or acts(call) or call.status == "error")
        new, old = call.action.new_text, call.action.old_text
        in_text = [word for word in self.input_has if not has_word(call.action.path, word)]
        return bool(in_text) and not any(adds(word, new, old) for word in in_text)

    def describe(self) -> str:
        if self.finished_without:
            return f"a turn that ends without {self.finished_without.describe()}"
        clauses = [
            f"runs `{self.program}`" if self.program else "",
            f"runs `{' '.join(self.runs)}` in any way" if self.runs else "",
            f"has {_listed(self.input_has)}" if self.input_has else "",
            f"lacks {_listed(self.input_lacks)}" if self.input_lacks else "",
            f"writes `{self.writes}`" if self.writes else "",
            f"writes the text {_listed(self.wrote)}" if self.wrote else "",
            f"prints {_listed(self.output_has)}" if self.output_has else "",
            {True: "fails", False: "works", None: ""}[self.failed],
            {True: "is turned down", False: "is not turned down", None: ""}[self.rejected],
        ]
        subject = f"a call to {self.tool.replace('|', ' or ')}" if self.tool else "a call"
        said = ", ".join(filter(None, clauses))
        return f"{subject} that {said}" if said else subject

    def _holds_for(self, call: Call) -> bool:
        action = call.action
        if self.rejected is not None and self.rejected != (call.status == "rejected"):
            return False
        tools = self.tool or (hosts.SHELL if self.runs else "")
        if not Match([*self.runs, *self.input_has], self.input_lacks, tools, self.program)(action):
            return False
        if self.writes and not any(_is_at(path, self.writes) for path in action.written):
            return False
        is_written = all(adds(text, action.new_text, action.old_text) for text in self.wrote)
        return is_written and self._result_matches(call)

    def _result_matches(self, call: Call) -> bool:
        if self.output_has:
            output = call.output.lower()
            if not all(piece.lower() in output for piece in self.output_has):
                return False
        if self.failed is None:
            return True
        return went_wrong(call) if self.failed else call.status == "ok" and not went_wrong(call)


def derived(**fields: Any) -> Detector | None:
    """A detector from words found in a trace; None if they are too long or tie it to a machine."""
    lists = (value for value in fields.values() if isinstance(value, list))
    if any(word.startswith("/") for words in lists for word in words):
        return None
    try:
        return Detector(**fields)
    except ValidationError:
        return None


def _is_at(path: str, place: str) -> bool:
    return f"/{place}" in f"/{path}" if place.endswith("/") else f"/{path}".endswith(f"/{place}")


def _listed(words: list[str]) -> str:
    return " and ".join(f"`{word}`" for word in words)
