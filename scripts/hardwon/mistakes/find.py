"""Finding a session's mistakes, and its episodes that went well, by code alone."""

import re
from collections import defaultdict

from hardwon import hosts
from hardwon.actions.shell import Command, commands
from hardwon.mistakes import corrections, cure_rules
from hardwon.mistakes.cure import Cure
from hardwon.mistakes.failed_calls import mistakes_in
from hardwon.mistakes.find_cure import is_named
from hardwon.mistakes.guidance import guidance
from hardwon.mistakes.mistake import Cost, Mistake, Success
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.text import one_line
from hardwon.traces.call_text import calls_named, relative
from hardwon.traces.calls import acts, checks, is_edit, is_seen_to_work, main_commands, went_wrong
from hardwon.traces.episodes import Episode, episodes
from hardwon.traces.trace import Trace
from hardwon.wording import is_correction

_TURNS_TO_SETTLE = 3
_CALLS_IN_A_CURE = 3
# What follows these is the rest of the task, or the mending of one bug.
_SHOW_NO_CURE = ("note", "rejection", "disputed")
_MOVES_ON = re.compile(r"[.!?] +(?:ok\W+|and )?(?:now|next|then|also)\b", re.I)
_COMPLAINTS = ("correction", "disputed", "note")


def find_mistakes(trace: Trace) -> list[Mistake]:
    """In order of time, noise included. Within an episode, each mistake is listed once."""
    parts = episodes(trace)
    timeline = Timeline(parts)
    steps: dict[str, list[Step]] = defaultdict(list)
    for step in timeline.steps:
        steps[step.episode.id].append(step)
    found = [m for episode in parts for m in _in_episode(timeline, episode, steps[episode.id])]
    calls = {step.call.id: step.call for step in timeline.steps}
    places = {episode.ref: place for place, episode in enumerate(parts)}
    for mistake in found:
        is_open = not (mistake.cure or mistake.noise or _MOVES_ON.search(mistake.user_said))
        if mistake.user_said and is_open and mistake.kind not in _SHOW_NO_CURE:
            place = places[mistake.episode]
            sequel = parts[place + 1 : place + 1 + _TURNS_TO_SETTLE]
            mistake.cure = _cure(sequel, steps, _objected_to(mistake, parts[place]))
        if mistake.kind == "command" and not (mistake.cure or mistake.noise):
            told = guidance(calls[mistake.call])
            mistake.cure = Cure(guidance=relative(told, parts[places[mistake.episode]].worktree))
        mistake.headless = trace.headless
        if mistake.detector and not mistake.detector.matches(calls[mistake.call]):
            mistake.detector = None
    return sorted(found, key=lambda mistake: mistake.at)


def _in_episode(timeline: Timeline, episode: Episode, steps: list[Step]) -> list[Mistake]:
    found: list[Mistake] = []
    for step in steps:
        if step.failed:
            found += mistakes_in(timeline, step)
        elif step.call.status == "rejected":
            found.append(corrections.rejection(timeline, step))
    found = _once_each(found)
    for mistake in found:
        if _is_forbidden(mistake.cure, episode):
            mistake.cure, mistake.step = Cure(), None
    if not _answers_one(episode, steps, found):
        found += filter(None, [corrections.complaint(timeline, episode, steps)])
    return found + corrections.notes(episode)


def _is_forbidden(cure: Cure, episode: Episode) -> bool:
    """Whether the user's next prompt objects to the very call that got the agent past a failure."""
    if not (cure.call and is_correction(episode.next_prompt)):
        return False
    return any(
        corrections.forbids(command, episode.next_prompt)
        for call, part in calls_named(cure.call, episode.calls, episode.worktree)
        for command in ([part] if part else main_commands(call))
    )


def _objected_to(mistake: Mistake, episode: Episode) -> list[Command]:
    """The commands that the user's words may be against."""
    calls = [call for call in episode.calls if mistake.call in ("", call.id) and acts(call)]
    return [command for call in calls for command in main_commands(call)]


def _cure(sequel: list[Episode], steps: dict[str, list[Step]], before: list[Command]) -> Cure:
    """What the agent did once corrected, if the user let it stand. Much work shows no one cure."""
    settled = next((e for e in sequel if not corrections.objects(e.next_prompt)), None)
    done = steps[settled.id] if settled else []
    if not done or len(done) > _CALLS_IN_A_CURE or done[-1].failed:
        return Cure()
    acting = [step for step in done if is_seen_to_work(step.call) and _acts(step)]
    if all(set(main_commands(step.call)) <= set(before) for step in acting):
        return Cure()  # It did the same again.
    if any(cure_rules.switches_a_check_off(step.call) for step in acting):
        return Cure()
    if not all(step.call.action.line for step in acting):
        return Cure()  # An edit mends one file, and is nothing to run again.
    return Cure("; ".join(dict.fromkeys(step.line for step in acting)))


def _acts(step: Step) -> bool:
    """Taking back or deleting what the user objected to is only the apology."""
    return acts(step.call) and not any(
        cure_rules.undoes(c) or c.name == "rm" for c in main_commands(step.call)
    )


def _once_each(mistakes: list[Mistake]) -> list[Mistake]:
    firsts: dict[str, Mistake] = {}
    for mistake in mistakes:
        first = firsts.setdefault(mistake.call if mistake.noise else mistake.id, mistake)
        if first is not mistake and not first.noise and not first.cure.way:
            # With a cure, the first one's cost runs up to that, and may cover this one already.
            first.cost += mistake.cost
            first.cure = mistake.cure
            if mistake.cure.way and mistake.kind == "command":
                # They are shown side by side, so they must be of one call.
                first.failed, first.error = mistake.failed, mistake.error
            first.step = mistake.step or first.step
    return list(firsts.values())


def _answers_one(episode: Episode, steps: list[Step], found: list[Mistake]) -> bool:
    """If the next prompt is about a mistake that is found already, add it to that one."""
    said = episode.next_prompt
    recent = {step.call.id: step for step in steps[-3:]}
    for mistake in reversed(found):
        if mistake.noise or mistake.call not in recent:
            continue
        if mistake.user_said:
            return mistake.user_said == one_line(said, corrections.QUOTED)
        about = [*main_commands(recent[mistake.call].call), *commands(mistake.cure.call)[-1:]]
        if corrections.told_after(steps[-1]) and any(is_named(c, said[:300]) for c in about):
            mistake.message = corrections.next_message(episode)
            mistake.user_said = one_line(said, corrections.QUOTED)
            mistake.cost += Cost(prompts=1)
            return True
    return False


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
            elif not call.input.get(hosts.BACKGROUND_FIELD):
                green.append(relative(call.action.line, episode.worktree))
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
