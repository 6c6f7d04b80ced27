"""An outcome task: a whole prompt, with a check that the session turned from red to green."""

import re
from contextlib import suppress

from hardwon.mistakes.mistake import Mistake, Success
from hardwon.sandbox import working_copy
from hardwon.sandbox.workspace import Check, Start
from hardwon.store.project import Project
from hardwon.tasks import briefs
from hardwon.tasks.checks import TEST_FILES, named_files, require_green, require_red
from hardwon.tasks.past_files import Past
from hardwon.tasks.probes import Confined
from hardwon.tasks.task import OUTCOME_TURNS, Task, Unusable
from hardwon.text import one_line
from hardwon.traces.episodes import Episode

_CHECKS_TRIED = 2
_SECONDS = 300
_PROMPT_LIMIT = 20_000
# A filter at the end of a line, which hides the check's exit code.
_FILTER = re.compile(
    r"\s*(?:2>&1\s*)?(?<!\|)\|&?\s*(?:head|tail|grep|tee|cat|sed|awk|wc)\b.*", re.S
)


def make_outcome_task(
    project: Project,
    name: str,
    success: Success,
    made: list[Mistake],
    session: list[Episode],
    run: Confined,
) -> Task:
    """Raises Unusable unless a check, given the final tests, is red before and green after."""
    index = next(i for i, episode in enumerate(session) if episode.ref == success.ref)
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
        prompt=briefs.request(episode, session[:index], _PROMPT_LIMIT if not index else 4000),
        start=start,
        max_turns=min(max(2 * len(episode.calls), 10), OUTCOME_TURNS),
        session=episode.session,
        episode=episode.ref,
        at=episode.at,
        mistakes=sorted({mistake.id for mistake in made}),
        signatures=sorted({mistake.own_sentence for mistake in made}),
        check=check,
    )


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
