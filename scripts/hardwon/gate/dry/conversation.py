"""The conversation up to a moment, rebuilt from its trace. No later step or result is in it.

What is kept does not depend on the arm. Rules are added where hooks would have added them.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from hardwon import hosts
from hardwon.actions.shell import has_word
from hardwon.gate.dry.rules import Rules
from hardwon.model.prompts import data, sections
from hardwon.recording import scrub
from hardwon.tasks.moment import Moment, leave_out
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call, Compaction, Event, Prompt, Reply, turned_back

Message = dict[str, Any]

EDITED = "The file has been updated successfully."
GO_ON = "Continue."
NO_OUTPUT = "(completed with no output)"
# The latest steps get a larger share of the room each, since the next one follows from them.
_LATEST = 4
_SHARE = {"prompt": 4, "latest": 8, "other": 30}
_LEFT_OUT = "Some earlier steps of this session are left out here, to save room."


@dataclass
class _Step:
    event: Event
    told: str = ""  # What hooks added at this point.
    limit: int = 0  # Characters for each of its texts. With none, it is left out.
    # The API may refuse a call to a tool that the request does not declare, so it is told in words.
    is_undeclared: bool = False


def rebuild(
    session: list[Episode], moment: Moment, rules: Rules, room: int, tools: Collection[str]
) -> list[Message]:
    """About `room` bytes of messages, and the rules."""
    turn = session[-1]
    started = rules.at_start()
    steps = list(_handed_over(_main_events(session, moment), rules))
    if delegation := turn.delegation(moment.agent) if moment.agent else None:
        kind = kind_of_agent(turn, moment)
        started = rules.at_delegation(moment.agent, kind)
        asked = Prompt(id="", at=0, text=str(delegation.input["prompt"]))
        own = _handed_over(_up_to(moment, turn, moment.agent), rules, kind)
        steps = [_Step(asked), *own]
    compacted = [n for n, step in enumerate(steps) if isinstance(step.event, Compaction)]
    if compacted:
        started = ""
        for step in steps[: compacted[-1]]:
            step.told = ""
    for step in steps:
        step.is_undeclared = isinstance(step.event, Call) and _name(step.event) not in tools
    _share_out(steps, room)
    if steps[-1].is_undeclared:
        steps.append(_Step(Prompt(id="", at=0, text=GO_ON), limit=room))
    place = f"The working directory is {turn.cwd or turn.worktree}."
    steps[0].told = "\n\n".join(filter(None, [place, started, steps[0].told]))
    return _messages(steps)


def kind_of_agent(turn: Episode, moment: Moment) -> str:
    delegation = turn.delegation(moment.agent) if moment.agent else None
    return str(delegation.input.get("subagent_type", "general-purpose")) if delegation else ""


def reminder(text: str) -> str:
    return f"\n\n<system-reminder>\n{text}\n</system-reminder>" if text else ""


def _main_events(session: list[Episode], moment: Moment) -> Iterator[Event]:
    for episode in session:
        if episode.prompt:
            text = moment.instead if episode is session[-1] else ""
            text = text or leave_out(episode.prompt, moment.unsaid)
            yield Prompt(id=episode.id, at=episode.at, text=text)
        if episode is session[-1]:
            yield from _up_to(moment, episode, "")
            return
        final = episode.final_reply
        events = list(_events_of(episode, "", ""))
        yield from (e for e in events if not (isinstance(e, Reply) and e.text.strip() == final))
        if final:
            yield Reply(id="final", at=episode.at, text=final)


def _up_to(moment: Moment, turn: Episode, agent: str) -> Iterator[Event]:
    """A last remark announces the very step that is to be chosen, so as a rule it is left out.

    But with a call that failed, the test is how the step is taken. An agent that does not know
    what it was about to do seldom comes to that step at all. So it keeps its remark and the call's
    description, unless they spell out the wrong call.
    """
    events = list(_events_of(turn, agent, moment.before))
    remarks: list[Event] = []
    while events and not isinstance(events[-1], Call):
        remarks.insert(0, events.pop())
    yield from events
    if moment.lesson == "failure" and moment.mistake and not moment.stated:
        if aim := moment.wrong and moment.wrong[0].input.get("description"):
            remarks.append(Reply(id="aim", at=turn.at, text=f"Next: {aim}"))
        for remark in (event for event in remarks if isinstance(event, Reply)):
            if not all(has_word(remark.text, word) for word in moment.mistake.words):
                yield remark


def _events_of(episode: Episode, agent: str, until: str) -> Iterator[Event]:
    # The result of a call that a tripwire turned back is a rule, which this arm may not have.
    stopped = turned_back(episode.events)
    for event in episode.events:
        if isinstance(event, Call) and event.id == until:
            return
        if isinstance(event, Call | Reply) and event.agent == agent:
            if event.id not in stopped if isinstance(event, Call) else event.text.strip():
                yield event
        elif isinstance(event, Compaction) and not agent:
            yield event


def _handed_over(events: Iterator[Event], rules: Rules, kind: str = "") -> Iterator[_Step]:
    said = ""
    for event in events:
        told = []
        if isinstance(event, Reply):
            said = event.text
        elif isinstance(event, Prompt):
            rules.at_stop(reply=said)  # The prompt may be a yes to what the agent offered.
            told = [rules.at_prompt(event.text)]
        elif isinstance(event, Call):
            told = [rules.turn_back(event, kind), rules.after(event, kind)]
        elif isinstance(event, Compaction):
            told = [rules.at_start("compact")]
        yield _Step(event, "\n\n".join(filter(None, told)))


def _share_out(steps: list[_Step], room: int) -> None:
    """The turn's prompt and the session's first, and then the latest steps that fit."""
    prompts = [step for step in steps if isinstance(step.event, Prompt)]
    prompts[0].limit, prompts[-1].limit = room // _SHARE["latest"], room // _SHARE["prompt"]
    left = room - sum(_size(step) for step in prompts if step.limit)
    others = (step for step in reversed(steps) if not step.limit)
    for number, step in enumerate(others):
        step.limit = room // _SHARE["latest" if number < _LATEST else "other"]
        left -= _size(step)
        if left < 0 and number:
            step.limit = 0
            return


def _size(step: _Step) -> int:
    return len(json.dumps(_blocks(step, 0), ensure_ascii=False).encode(errors="replace"))


def _blocks(step: _Step, number: int) -> list[tuple[str, Message]]:
    """Each with its role. Traces are masked again, in case masking has learned more since."""
    event = step.event
    if isinstance(event, Prompt | Reply):
        role = "user" if isinstance(event, Prompt) else "assistant"
        return [(role, {"type": "text", "text": scrub(event.text, step.limit)})]
    if not isinstance(event, Call):
        return []
    id, name = f"toolu_{number:06}", _name(event)
    output = scrub(event.output, step.limit) or (EDITED if event.action.is_editing else NO_OUTPUT)
    if step.is_undeclared:
        given = json.dumps(scrub(event.input, step.limit), ensure_ascii=False)
        told = sections(
            data(f"Here you called {name}, a tool that you no longer have, with", given),
            data("It failed" if event.status in ("error", "rejected") else "It answered", output),
        )
        return [("user", {"type": "text", "text": reminder(told).lstrip()})]
    result = {"type": "tool_result", "tool_use_id": id, "content": output}
    return [
        (
            "assistant",
            {"type": "tool_use", "id": id, "name": name, "input": scrub(event.input, step.limit)},
        ),
        ("user", result | {"is_error": event.status in ("error", "rejected")}),
    ]


def _name(call: Call) -> str:
    return hosts.name_of("delegate") if call.action.kind == "delegate" else call.tool


def _messages(steps: list[_Step]) -> list[Message]:
    messages: list[Message] = []
    latest: Message = {}  # The last block of the user's side. Hooks' text goes there.
    waiting = ""
    for number, step in enumerate(steps):
        for role, block in _blocks(step, number) if step.limit else []:
            if role == "assistant" and messages and messages[-1]["role"] == role:
                messages[-1]["content"].append(block)
            elif role == "user" or messages:
                messages.append({"role": role, "content": [block]})
            latest = block if role == "user" else latest
        is_gap = not step.limit and (not number or steps[number - 1].limit)
        waiting += reminder(_LEFT_OUT if is_gap else "") + reminder(step.told)
        if latest:
            latest["text" if "text" in latest else "content"] += waiting
            waiting = ""
    return messages
