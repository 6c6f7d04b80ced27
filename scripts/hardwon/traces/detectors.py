"""A detector says whether a trace shows a mistake. It is data: literal words, never a pattern."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call
from hardwon.traces.outcomes import shell_line, went_wrong
from hardwon.traces.shell import commands

MAX_WORDS = 12
MAX_WORD_LENGTH = 200

_Word = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_WORD_LENGTH)
]


class Detector(BaseModel):
    """Matches a call for which every given field holds."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    tool: str = Field("", description="The tool's name, such as Bash; several as Edit|Write.")
    program: str = Field(
        "", description="A program that the shell line runs. `input_has` then looks at its words."
    )
    input_has: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Whole words or phrases, all in the call's input."
    )
    input_lacks: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Whole words or phrases, none in the call's input."
    )
    output_has: list[_Word] = Field(
        [], max_length=MAX_WORDS, description="Pieces of text, all in its output, in any case."
    )
    failed: bool | None = Field(
        None, description="True: the call failed, also behind a pipe. False: it worked."
    )
    rejected: bool | None = Field(None, description="True: the user turned the call down.")

    @model_validator(mode="after")
    def _tests_something(self) -> "Detector":
        if not (self.tool or self.program or self.input_has or self.output_has or self.rejected):
            raise ValueError("a detector needs a tool, a program, or words to look for")
        return self

    def matches(self, call: Call) -> bool:
        if self.tool and call.tool.lower() not in self.tool.lower().split("|"):
            return False
        if self.rejected is not None and self.rejected != (call.status == "rejected"):
            return False
        return self._input_matches(call) and self._result_matches(call)

    def fires(self, episode: Episode) -> bool:
        return any(self.matches(call) for call in episode.calls)

    def describe(self) -> str:
        clauses = [
            f"runs `{self.program}`" if self.program else "",
            f"has {_listed(self.input_has)}" if self.input_has else "",
            f"lacks {_listed(self.input_lacks)}" if self.input_lacks else "",
            f"prints {_listed(self.output_has)}" if self.output_has else "",
            {True: "fails", False: "works", None: ""}[self.failed],
            {True: "is turned down", False: "is not turned down", None: ""}[self.rejected],
        ]
        subject = f"a call to {self.tool.replace('|', ' or ')}" if self.tool else "a call"
        said = ", ".join(filter(None, clauses))
        return f"{subject} that {said}" if said else subject

    def _input_matches(self, call: Call) -> bool:
        line = shell_line(call)
        whole = line or "\n".join(_strings(call.input))
        if any(has_word(whole, word) for word in self.input_lacks):
            return False
        texts = [whole]
        if self.program:
            # `pytest` is not `.venv/bin/pytest`, but `./check` is `check` by any other path.
            texts = [
                " ".join((*command.variables, command.text))
                for command in commands(line)
                if command.program == self.program
                or ("/" in self.program and command.name == self.program.rpartition("/")[2])
            ]
        return any(all(has_word(text, word) for word in self.input_has) for text in texts)

    def _result_matches(self, call: Call) -> bool:
        if self.output_has:
            output = call.output.lower()
            if not all(piece.lower() in output for piece in self.output_has):
                return False
        if self.failed is None:
            return True
        return went_wrong(call) if self.failed else call.status == "ok" and not went_wrong(call)


def has_word(text: str, word: str) -> bool:
    """Whether `word` is in `text` other than as a part of a longer word or flag."""
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        runs_in = _joins(word[0]) and _joins(text[max(start - 1, 0) : start])
        runs_on = _joins(word[-1]) and _joins(text[end : end + 1])
        if not runs_in and not runs_on:
            return True
        start = text.find(word, start + 1)
    return False


def _joins(character: str) -> bool:
    return character.isalnum() or character in ("_", "-")


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _listed(words: list[str]) -> str:
    return " and ".join(f"`{word}`" for word in words)
