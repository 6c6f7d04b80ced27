"""Finding a rule's tripwire. Code tries what it knows of the mistake, and then asks a model."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pydantic import BaseModel

from hardwon import hosts
from hardwon.actions.programs import short_form
from hardwon.errors import UnusableReply
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import (
    CallTripwire,
    StopTripwire,
    TextTripwire,
    TogetherTripwire,
    Tripwire,
)
from hardwon.mistakes.mistake import Mistake
from hardwon.model.ask import Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.proposals.backtest import Breaches, History, kind_of_file, objection
from hardwon.proposals.failure import fix_words
from hardwon.text import one_line
from hardwon.traces.call_text import relative
from hardwon.traces.calls import main_commands
from hardwon.traces.detectors import Detector
from hardwon.wiki.cases import dated_facts

TRIPWIRE_USD = 0.20
_USUAL = 25


class Choice(BaseModel):
    call: CallTripwire | None = None
    text: TextTripwire | None = None
    check: StopTripwire | None = None
    together: TogetherTripwire | None = None

    @property
    def wire(self) -> Tripwire | None:
        return self.call or self.text or self.check or self.together


@dataclass(frozen=True)
class Wanted:
    """A rule that is to be enforced."""

    skill: Skill
    breaches: Breaches
    # Those that a model may be shown. The others stay held out, to test the tripwire on.
    shown: list[Mistake] = field(default_factory=list)
    known: list[Tripwire] = field(default_factory=list)  # From the rule's own words.


def write_tripwire(
    runner: Runner, history: History, wanted: Wanted, reply_cache: Path | None = None
) -> Tripwire | None:
    """One that the backtest has nothing against, if there is any."""

    def refuse(wire: Tripwire | None) -> str:
        backtest = history.backtest(wanted.skill, wire, wanted.breaches) if wire else None
        if not (backtest and (why := objection(backtest))):
            return ""
        return sections(why, data("What it would have stopped", "\n".join(backtest.work())))

    # One occurrence may be unlike the others, and then its detector finds few of them.
    typical = (
        w for w in _from_detectors(wanted) if history.catches_most(wanted.skill, w, wanted.breaches)
    )
    found = next((wire for wire in chain(wanted.known, typical) if not refuse(wire)), None)
    if found or profile(runner.home, "proposer").wording_only:
        return found
    prompt = sections(
        *_usual_work(history),
        data("How it was broken", dated_facts(wanted.shown)),
        data("The rule", sections(wanted.skill.summary, wanted.skill.body), 3_000),
    )
    question = Question("proposer", instructions(__file__), prompt, Choice, TRIPWIRE_USD)
    with suppress(UnusableReply):
        return ask(runner, question, lambda reply: refuse(reply.wire), reply_cache).value.wire
    return None


def _from_detectors(wanted: Wanted) -> Iterator[Tripwire]:
    """A tripwire sees only a call's input, so only a detector that needs no more can be one."""
    own = [(mistake.detector, mistake) for mistake in wanted.shown if mistake.detector]
    for detector, mistake in (*own, *((d, None) for d in wanted.breaches.detectors)):
        if not detector.output_has and (wire := _converted(detector, mistake, wanted.skill.as_fix)):
            yield wire


def _converted(detector: Detector, mistake: Mistake | None, fix: str) -> Tripwire | None:
    place = detector.writes
    files = ["**/" + place.replace("[", "\\[")] if place else []
    if detector.finished_without:
        return None  # When a step is due takes judgment: at each stop, or before some call.
    if detector.wrote:
        first, *others = detector.wrote
        return None if others else TextTripwire(text=[first], files=files, fix=fix)
    if place:  # No glob says "outside that folder", so one would turn back the right way too.
        return None if detector.input_lacks else TextTripwire(files=files, fix=fix)
    if not detector.words:
        return None
    # The right call may contain the wrong one: `uv run pytest` for `pytest`.
    lacks = [*detector.input_lacks, *(fix_words(mistake)[:1] if mistake else [])]
    # What the user objected to, with nothing in its place, they may still ask for.
    is_ban = mistake and mistake.user_said and not (mistake.cure.call or mistake.error)
    asked = [word for word in detector.words if word.isalpha()][-1:] if is_ban else []
    tool = detector.tool or hosts.SHELL
    return CallTripwire(tool=tool, has=detector.words, lacks=lacks, unless_asked=asked, fix=fix)


def _usual_work(history: History) -> list[str]:
    """So that words and globs are those of this project."""
    ran: Counter[str] = Counter()
    wrote: Counter[str] = Counter()
    for episode in (episode for session in history.sessions for episode in session):
        ran.update(sorted({short_form(c) for call in episode.calls for c in main_commands(call)}))
        paths = (relative(p, episode.worktree) for c in episode.calls for p in c.action.written)
        wrote.update(sorted({kind_of_file(p) for p in paths if p[:1] not in "/~$"}))
    return [
        data(title, "\n".join(f"{n} {one_line(name, 80)}" for name, n in found.most_common(_USUAL)))
        for title, found in (("Turns that ran each command", ran), ("Turns that wrote", wrote))
    ]
