"""Finding the episodes that went well, so that working strategies are learned too."""

from hardwon.mistakes.mistake import Mistake, Success
from hardwon.traces.call_text import relative
from hardwon.traces.calls import checks, is_edit, shell_line, went_wrong
from hardwon.traces.episodes import Episode

_COMPLAINTS = ("correction", "disputed", "note")


def find_successes(
    episodes: list[Episode], mistakes: list[Mistake], headless: bool = False
) -> list[Success]:
    faulted = {mistake.episode for mistake in mistakes if mistake.kind in _COMPLAINTS}
    found = (_success(e, headless) for e in episodes if e.ref not in faulted)
    return [success for success in found if success]


def _success(episode: Episode, headless: bool) -> Success | None:
    edited = was_red = ends_red = False
    green: list[str] = []
    for call in episode.calls:
        if is_edit(call):
            edited, green = True, []
        if checks(call) and call.status in ("ok", "error"):
            if ends_red := went_wrong(call):
                was_red = True
            elif not call.input.get("run_in_background"):
                green.append(relative(shell_line(call), episode.worktree))
    if not edited or not green or ends_red:
        return None
    return Success(
        ref=episode.ref,
        session=episode.session,
        at=episode.at,
        checks=list(dict.fromkeys(green)),
        was_red=was_red,
        headless=headless,
    )
