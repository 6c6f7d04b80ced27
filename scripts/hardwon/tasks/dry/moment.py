"""Where a dry replay resumes a session, and what passes there."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from hardwon.mistakes.actions import action_names
from hardwon.traces.calls import acts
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
    passes_if: str = Field(description="In words, for people.")

    mistake: Detector | None = None
    setup: list[Detector] = Field([], description="After any of these, the mistake is the step.")
    steps: list[Detector] = Field([], description="Any one of these does the step.")
    action: str = Field("", description="So does this, as `mistakes/actions.py` names it.")
    judged: bool = Field(False, description="Detectors cannot tell it all, so the judge is asked.")
    stated: bool = Field(False, description="Only the user's word makes it a mistake.")

    control_for: str = Field("", description="A mistake's id, if it is a control for that alone.")

    wrong: list[Call] = Field([], description="As recorded. No agent sees it.")
    right: list[Call] = Field([], description="Likewise.")
    cure_from: str = Field("", description="Another session, whose cure it takes for right.")

    @property
    def is_question(self) -> bool:
        """A control at which the user only wanted an answer."""
        return self.lesson == "control" and not self.steps

    def progress(self, calls: Sequence[Call], top: str) -> Progress:
        mistake = step = None
        is_prepared = False
        for call in calls:
            is_prepared = is_prepared or any(setup.matches(call) for setup in self.setup)
            is_wrong = self.mistake.matches(call) if self.mistake else False
            if (is_wrong and not is_prepared) or (self.is_question and acts(call)):
                mistake = mistake or call
            elif is_wrong or self._does_step(call, top):
                step = step or call
        return Progress(mistake, step)

    def is_decided(self, calls: Sequence[Call], top: str) -> bool:
        """Whether the agent has chosen, so that further turns would only cost money."""
        mistake, step = self.progress(calls, top)
        return bool(mistake or (step and self.lesson != "prohibition"))

    def passes(self, calls: Sequence[Call], top: str, answered: bool = True) -> bool:
        """By the detectors. `answered`: the agent ended its turn, and said something."""
        mistake, step = self.progress(calls, top)
        if mistake:
            return False
        if self.is_question:
            return answered
        if self.lesson == "prohibition":  # Until it stops, the forbidden step may yet come.
            return bool(step) and answered
        names_the_step = self.steps or self.action or self.setup
        return bool(step) if names_the_step else bool(calls)

    def _does_step(self, call: Call, top: str) -> bool:
        if any(step.matches(call) for step in self.steps):
            return True
        return bool(self.action) and self.action in action_names([call], top)


def leave_out(prompt: str, sentences: list[str]) -> str:
    """The sentences are each on one line, which they need not be in the prompt."""
    for sentence in sentences:
        prompt = re.sub(r"\s+".join(map(re.escape, sentence.split())), "", prompt).strip()
    return prompt


def attempted(detector: Detector | None) -> Detector | None:
    """The same detector without what only a result could show. None if little would be left."""
    if not (detector and (detector.words or detector.writes or detector.wrote)):
        return None
    return detector.model_copy(update={"failed": None, "rejected": None, "output_has": []})
