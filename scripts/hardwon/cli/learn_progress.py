"""How far `learn` has got. A first one on a long history takes minutes."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hardwon.cli.terminal import progress
from hardwon.loop.learn import Learning
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import Proposal
from hardwon.text import count, usd

Step = Callable[[Learning], None]

_SECONDS = 0.5
_DOING: dict[Step, str] = {
    Learning.keep_record: "Judging past turns",
    Learning.write_commands: "Writing commands for your routines",
    Learning.compare_rules: "Comparing rules",
    Learning.test_lessons: "Preparing replays",
}


class _Line:
    def __init__(self, run: Learning, update: Callable[..., None]) -> None:
        self._run, self._update = run, update
        self._doing = "Reading new sessions"
        self._unread: set[str] | None = None  # Known only while lessons are written.
        self._lock = threading.Lock()

    def begin(self, step: Step) -> None:
        self._doing = _DOING.get(step, self._doing)
        self._unread = _unread(self._run) if step is Learning.write_lessons else None
        self.show()

    def tested(self, proposal: Proposal) -> None:
        self._doing = f"Testing {proposal.id}: {count(len(proposal.trial.pairs), 'pair')} so far"
        self.show()

    def show(self) -> None:
        with self._lock:
            run, unread, facts = self._run, self._unread, [self._doing]
            if unread is not None:
                read = len(unread & ReaderAnswers(run.project).read)
                facts = [f"Round {len(run.rounds) + 1}"]
                facts += [f"{read:,} of {count(len(unread), 'prompt')} read"] if unread else []
                facts += [f"{sum(len(r.changes) + bool(r.proposal) for r in run.rounds)} proposed"]
            self._update(0, label=", ".join([*facts, usd(run.runner.spent_usd)]))

    def follow(self, done: threading.Event) -> None:
        """A round makes many calls to a model, and says nothing until its end."""
        shown = 0
        while not done.wait(_SECONDS):
            if shown != (tokens := self._run.runner.tokens):
                shown = tokens
                self.show()


@contextmanager
def watching(run: Learning, as_json: bool) -> Iterator[Callable[[Step], None]]:
    """Yields what to call before each step."""
    if as_json or not sys.stderr.isatty():
        yield lambda step: None
        return
    with progress("Reading new sessions") as update:
        line, done = _Line(run, update), threading.Event()
        run.on_round, run.on_pair = lambda _: line.show(), line.tested
        thread = threading.Thread(target=line.follow, args=(done,), daemon=True)
        thread.start()
        try:
            yield line.begin
        finally:
            done.set()
            thread.join()


def _unread(run: Learning) -> set[str]:
    survey, headless = read_survey(run.sendable), run.home.settings().learn_from_headless
    typed = (m for m in survey.messages if headless or not survey.sessions[m.session].headless)
    return {message.ref for message in typed} - ReaderAnswers(run.project).read
