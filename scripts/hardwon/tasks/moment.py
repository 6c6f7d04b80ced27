"""Where a dry replay resumes a session, and what passes there."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from hardwon import hosts
from hardwon.actions.shell import Command
from hardwon.mistakes.activities import activity_names
from hardwon.traces.calls import (
    folder_of,
    has_effect,
)
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call


class Progress(NamedTuple):
    """What detectors see in the calls that an agent attempted."""

    mistake: Call | None = None  # The first call that made it.
    step: Call | None = None  # The first call that did the step.


class Moment(BaseModel):
    """Its detectors look at a call's input alone, since nothing runs."""

    lesson: Literal["failure", "convention", "request", "prohibition", "control"]
    episode: str = Field(description="The ref of the turn that is resumed.")
    agent: str = Field("", description="A subagent's id, if it is its conversation.")
    before: str = Field("", description="The id of the next call. Empty: the turn had no more.")
    unsaid: list[str] = Field([], description="Sentences to leave out of the turn's prompt.")
    instead: str = Field("", description="A text to put in that prompt's place.")
    passes_if: str = Field(description="In words, for people.")

    mistake: Detector | None = None
    setup: list[Detector] = Field([], description="After any of these, the mistake is the step.")
    from_top: bool = Field(False, description="So it is, if it runs in the top folder.")
    steps: list[Detector] = Field([], description="Any one of these does the step.")
    action: str = Field("", description="So does this activity, such as `run make docs`.")
    least_written: int = Field(0, description="Characters. A token edit is not the step.")
    judged: bool = Field(False, description="Detectors cannot tell it all, so the judge is asked.")
    stated: bool = Field(False, description="Only the user's word makes it a mistake.")

    control_for: str = Field("", description="A mistake's id, if it is a control for that alone.")

    wrong: list[Call] = Field([], description="As recorded. No agent sees it, but for its aim.")
    right: list[Call] = Field([], description="As recorded. No agent sees it.")
    cure_from: str = Field("", description="Another session, whose cure it takes for right.")

    @property
    def is_question(self) -> bool:
        """A control at which the user only wanted an answer."""
        return self.lesson == "control" and not self.steps

    def progress(self, calls: Sequence[Call], top: str) -> Progress:
        mistake = step = None
        is_prepared, written = False, 0
        for call in calls:
            is_prepared = is_prepared or (took_effect(call) and self._prepares(call))
            is_wrong = self.mistake.matches(call) if self.mistake else False
            is_mended = is_prepared or (self.from_top and folder_of(call) == top)
            if (is_wrong and not is_mended) or (self.is_question and has_effect(call)):
                mistake = mistake or call
            elif took_effect(call) and (is_wrong or self._does_step(call, top)):
                written += code_written(call) if self.least_written else 0
                step = step or (call if written >= self.least_written else None)
        return Progress(mistake, step)

    def is_decided(self, calls: Sequence[Call], top: str) -> bool:
        """Whether the agent has chosen, so that further turns would only cost money."""
        mistake, step = self.progress(calls, top)
        if mistake or not step:
            return bool(mistake)
        if self.lesson == "convention":  # The edit may come in several parts.
            return not calls[-1].action.written
        return self.lesson != "prohibition"

    def passes(self, calls: Sequence[Call], top: str, answered: bool = True) -> bool:
        """By the detectors. `answered`: the agent ended its turn, and said something."""
        mistake, step = self.progress(calls, top)
        if mistake:
            return False
        if self.is_question:
            return answered
        if self.lesson == "prohibition":  # Until it stops, the forbidden step may yet come.
            return bool(step) and answered
        names_the_step = self.steps or self.action or self.mistake
        return bool(step) if names_the_step else any(map(took_effect, calls))

    def _prepares(self, call: Call) -> bool:
        """In one line with the mistake, the setup has to come first."""
        for part in [as_call(command) for command in call.action.commands] or [call]:
            if any(setup.matches(part) for setup in self.setup):
                return True
            if self.mistake and self.mistake.matches(part):
                break
        return False

    def _does_step(self, call: Call, top: str) -> bool:
        if any(step.matches(call) for step in self.steps):
            return True
        return bool(self.action) and self.action in activity_names([call], top)


def took_effect(call: Call) -> bool:
    """One that did not can still be the mistake. A command that ran and failed can be the step."""
    return call.status != "rejected" and not (call.status == "error" and call.action.is_editing)


def as_call(command: Command) -> Call:
    return shell_call(shlex.join([*command.variables, *command.words]))


def shell_call(line: str, id: str = "", at: float = 0) -> Call:
    return Call(id=id, at=at, tool=hosts.SHELL, input={hosts.COMMAND_FIELD: line})


def code_written(call: Call) -> int:
    """The characters of the lines that a call adds, without comments."""
    new = map(str.strip, call.action.new_lines)
    return sum(len(line) for line in new if not line.startswith(("#", "//")))


def leave_out(prompt: str, sentences: list[str]) -> str:
    """The sentences are each on one line, which they need not be in the prompt.

    One that is an item of a list takes its line with it.
    """
    for sentence in sentences:
        words = r"\s+".join(map(re.escape, sentence.split()))
        item = rf"^[ \t]*(?:[-*+]|\d+[.)])[ \t]*{words}[ \t\r\\]*(?:\n|\Z)"
        prompt = re.sub(rf"(?m){item}|{words}", "", prompt).strip()
    return prompt


def attempted(detector: Detector | None) -> Detector | None:
    """The same detector without what only a result could show. None if little would be left."""
    if not (detector and (detector.words or detector.writes or detector.wrote)):
        return None
    return detector.model_copy(update={"failed": None, "rejected": None, "output_has": []})
