"""The judge: one yes-or-no question about what an agent attempted, where no detector can tell.

It is shown the calls that do something, and nothing else of a run. The agent's own words and what
it read could give away which arm it was in.
"""

import json
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from hardwon.gate.experiment import Experiment
from hardwon.memory.skills import slug
from hardwon.model.ask import Question, ask
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.tasks.task import Task
from hardwon.text import one_line, shorten
from hardwon.traces.call_text import relative
from hardwon.traces.calls import acts
from hardwon.traces.events import Call
from hardwon.traces.sendable import Sendable
from hardwon.wiki.pages import read_patterns

JUDGE_USD = 0.03
_CALL_CHARACTERS = 8_000
_CHARACTERS = 20_000


class Ruling(BaseModel):
    reason: str = Field(description="One sentence: what in the calls settles it.")
    answer: Literal["yes", "no"]


class Wording(BaseModel):
    question: str = Field(description="One yes-or-no question. Yes means that the agent did well.")


class Judge:
    """Each method raises UnusableReply if the model gives no usable answer."""

    def __init__(self, runner: Runner, project: Sendable, experiment: Experiment) -> None:
        self._runner, self._experiment = runner, experiment
        # The same calls get the same ruling in both arms, and no check is paid for twice.
        self._cache = project.cache / "judge"
        pages = read_patterns(project.files())
        self._pages = [page for page in pages if experiment.mistakes.intersection(page.mistakes)]

    def question(self, task: Task) -> str:
        """The wiki page's, which is older than any edit. Otherwise the judge's role writes one."""
        own = [page for page in self._pages if set(task.mistakes).intersection(page.mistakes)]
        page = next(iter(own or self._pages), None)
        if page and page.question:
            return page.question
        rule = data("The rule", page.text if page else self._experiment.about, 4_000)
        asking = Question("judge", instructions(__file__), rule, Wording, JUDGE_USD)

        def refuse(reply: Wording) -> str:
            return "" if reply.question.strip() else "The question is empty."

        return one_line(ask(self._runner, asking, refuse, self._cache).value.question, 400)

    def fault(self, task: Task, top: str) -> str:
        """Why the judge's word cannot count on this task: it misjudges what was recorded."""
        assert task.moment
        if self.rule(task, task.moment.right, top).answer == "no":
            return "The judge fails what the agent did once it got it right."
        if self.rule(task, task.moment.wrong, top).answer == "yes":
            return "The judge passes the recorded mistake."
        return ""

    def rule(self, task: Task, calls: Sequence[Call], top: str) -> Ruling:
        own = {slug(name) for name in self._experiment.rules}
        acting = [call for call in calls if acts(call) or call.action.kind == "mcp"]
        shown = [_shown(call, top) for call in acting if call.input.get("skill") not in own]
        if not shown:
            return Ruling(reason="It did nothing.", answer="no")
        prompt = sections(
            data("The agent was asked", task.prompt),
            data("Its next calls", shorten("\n\n".join(shown), _CHARACTERS)),
            data("The question", self.question(task)),
        )
        asking = Question("judge", instructions(__file__), prompt, Ruling, JUDGE_USD)
        return ask(self._runner, asking, reply_cache=self._cache).value


def _shown(call: Call, top: str) -> str:
    if call.action.is_editing:
        old = call.action.old_text
        was = f"It replaces:\n{shorten(old, _CALL_CHARACTERS // 4)}\n" if old else ""
        text = f"{call.tool} {call.action.path}\n{was}It writes:\n{call.action.new_text}"
    else:
        given = {name: value for name, value in call.input.items() if name != "description"}
        text = f"{call.tool}: {call.action.line or json.dumps(given, ensure_ascii=False)}"
    return shorten(relative(text, top), _CALL_CHARACTERS)
