"""An outcome task: a whole prompt, with a check that the session turned from red to green."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from hardwon.errors import ModelUnavailable
from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.survey import Survey
from hardwon.sandbox import working_copy
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.self_test import run_check, sandbox_fault
from hardwon.sandbox.workspace import Check, Start
from hardwon.store.project import Project
from hardwon.tasks.checks import TEST_FILES, named_files, require_green, require_red
from hardwon.tasks.past_files import Past
from hardwon.tasks.task import OUTCOME_TURNS, Candidate, Task, Unusable, task_name
from hardwon.text import one_line, shorten
from hardwon.traces.call_text import relative
from hardwon.traces.episodes import Episode, read_episodes

Confined = Callable[[Start, Check], CheckResult]

# Verifying one runs the project's tests twice, and a verdict has room for few.
MAX_OUTCOME_TASKS = 8
_CHECKS_TRIED = 2
_SECONDS = 300
_PROMPT_LIMIT = 20_000
# A filter at the end of a line, which hides the check's exit code.
_FILTER = re.compile(
    r"\s*(?:2>&1\s*)?(?<!\|)\|&?\s*(?:head|tail|grep|tee|cat|sed|awk|wc)\b.*", re.S
)


def outcome_candidates(
    project: Project, survey: Survey, should_yield: Callable[[], bool]
) -> list[Candidate]:
    """The newest first. Without a sandbox, making one raises ModelUnavailable."""
    made: dict[str, list[Mistake]] = defaultdict(list)
    for mistake in survey.mistakes:
        made[mistake.episode] += [] if mistake.noise else [mistake]
    why_no_sandbox = cache(sandbox_fault)

    def make(name: str, success: Success) -> Task:
        if fault := why_no_sandbox():
            raise ModelUnavailable(fault)
        session = read_episodes(project, success.session)
        run = partial(run_check, project, should_yield=should_yield)
        return _make(project, name, success, made[success.ref], session, run)

    found = []
    for success in reversed(survey.successes):
        name = task_name("outcome", success.ref)
        quota = "outcome", MAX_OUTCOME_TASKS
        found.append(Candidate(name, success.ref, partial(make, name, success), quota))
    return found


def _make(
    project: Project,
    name: str,
    success: Success,
    made: list[Mistake],
    session: list[Episode],
    run: Confined,
) -> Task:
    """Raises Unusable unless a check, given the final tests, is red before and green after."""
    index = next((i for i, episode in enumerate(session) if episode.ref == success.ref), None)
    if index is None:
        raise Unusable("The session's record changed while the task was being made")
    episode = session[index]
    if not episode.prompt:
        raise Unusable("The user's prompt was not recorded, so there is nothing to replay")
    if len(episode.calls) > 2 * OUTCOME_TURNS or len(episode.prompt) > _PROMPT_LIMIT:
        raise Unusable("The work was so long that replaying it would cost too much")
    past = Past(project, episode, session[:index])
    start, end = past.before(), past.end()
    check = _usable_check(project, success.checks, start, end, run)
    return Task(
        name=name,
        prompt=_request(episode, session[:index], _PROMPT_LIMIT if not index else 4000),
        start=start,
        max_turns=min(max(2 * len(episode.calls), 10), OUTCOME_TURNS),
        session=episode.session,
        episode=episode.ref,
        at=episode.at,
        mistakes=sorted({mistake.id for mistake in made}),
        signatures=sorted({mistake.own_sentence for mistake in made}),
        check=check,
    )


def _request(episode: Episode, earlier: list[Episode], limit: int) -> str:
    """The prompt, with enough of what came before for a follow-up to make sense."""
    asked = [before for before in earlier if before.prompt]
    lines = [
        f"- I asked: {one_line(before.prompt, limit // 4)}" for before in asked[:1] + asked[1:][-1:]
    ]
    if earlier and earlier[-1].final_reply:
        lines.append(f"- You ended with: {shorten(earlier[-1].final_reply, limit // 2)}")
    context = "\n".join(["", "", "Earlier in this session:", *lines]) if lines else ""
    return relative(shorten(episode.prompt, limit) + context, episode.worktree).strip()


def _usable_check(
    project: Project, lines: list[str], start: Start, end: Start, run: Confined
) -> Check:
    """Tests are tried before linters and builds, which are seldom red to begin with."""
    *others, last = sorted(lines, key=lambda line: "test" not in line)[:_CHECKS_TRIED]
    for line in others:
        with suppress(Unusable):
            return _verified(project, _FILTER.sub("", line), start, end, run)
    return _verified(project, _FILTER.sub("", last), start, end, run)


def _verified(project: Project, command: str, start: Start, end: Start, run: Confined) -> Check:
    files = working_copy.read_snapshot(project.snapshots, end.tree)
    protected = [*TEST_FILES, *named_files(command, start.subfolder, files)]
    check = Check(command=command, protected=protected, tree=end.tree, seconds=_SECONDS)
    before = run(start, check)
    if before.passed:
        raise Unusable(f"Its check passed even before the work was done: `{one_line(command, 80)}`")
    require_red(start, check, before)
    require_green(check, run(end, check))
    return check
