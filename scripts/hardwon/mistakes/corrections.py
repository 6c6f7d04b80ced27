"""The mistakes that the user pointed out: by turning a call down, correcting, or disputing."""

import re

from hardwon import hosts
from hardwon.actions.programs import base_command, only_looks
from hardwon.actions.shell import Command, commands, has_word, only_shows
from hardwon.hosts import reason_given
from hardwon.hosts.claude_code.prompts import pasted
from hardwon.live.terms import terms
from hardwon.mistakes import cure_rules, noise
from hardwon.mistakes.cure import Cure
from hardwon.mistakes.find_cure import (
    added_setup,
    as_typed,
    cure_by,
    is_asked_for,
    is_named,
    replacement,
    running,
    sharpest,
)
from hardwon.mistakes.mistake import Cost, Kind, Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline, mistake_in
from hardwon.text import one_line
from hardwon.traces import error_output
from hardwon.traces.calls import main_commands
from hardwon.traces.detectors import Detector, derived
from hardwon.traces.episodes import Episode
from hardwon.wording import (
    DO_NOT,
    NOT,
    bans,
    disputes,
    has,
    is_correction,
    is_exception,
    is_one_off,
    opening_of,
)

QUOTED = 500
_STEPS_IN_MIND = 30
_TERMS_OF_A_LESSON = 3
_PROHIBITION = rf"{DO_NOT}|\b(?:generated|instead)\b|{NOT} allowed\b"
_HANDS_OFF = rf"(?:{DO_NOT}|{NOT}) (?:\w+ )?(?:edit|touch|modify)"
_CLAIM = re.compile(
    r"\b(?:pass(?:es|ed|ing)?|green|fixed|works|working|done|resolved|complete[d]?|succe\w+)\b",
    re.I,
)
_AGAIN = re.compile(r"\b(?:still|again)\b", re.I)
# An order opens its clause. Further in, the verb may be denied, or tell what the agent did.
_ORDER = re.compile(
    r"(?:^|[.,!?:;] |\bthen )"
    r"(?:(?:please|just|instead|always|only|(?:can|could) you|you (?:should|must|need to)) ){0,3}"
    r"(?:use|run) `([^`]{1,200})`",
    re.I,
)


def objects(text: str) -> bool:
    """Whether a prompt finds any fault with the turn before it, a new one or the same again."""
    return is_correction(text) or disputes(text) or bool(_AGAIN.search(opening_of(text)))


def told_after(step: Step) -> str:
    """The user's next prompt, unless it only asks for the next piece of work, or for this once."""
    said = step.episode.next_prompt[:300]
    return said if is_correction(said) and not is_exception(said) else ""


def rejection(timeline: Timeline, step: Step) -> Mistake:
    call, episode = step.call, step.episode
    said = reason_given(call.output)
    message = f"{episode.session}/{call.id}" if said else ""
    if not said and call is episode.calls[-1] and is_correction(episode.next_prompt):
        said, message = episode.next_prompt, next_message(episode)
    parts = main_commands(call)
    reason = noise.host_noise(call) if "this action" in call.output[:60] else ""
    if call.action.kind == "ask" or is_one_off(said):
        is_fault = parts and is_correction(said) and not is_exception(said)
        reason = reason or ("" if is_fault else noise.STEERING)
    # Turning down the same command again and again says enough; an edit could be about anything.
    acting = [part for part in parts if not only_looks(part)]
    reason = reason or ("" if said or acting else noise.UNEXPLAINED)
    if reason:
        found = step.mistake("rejection", mistake_id("noise", reason), reason, noise=reason)
        found.user_said, found.cost = one_line(said, QUOTED), timeline.cost(step)
    else:
        meant = [part for part in parts if is_named(part, said)] or acting or parts
        found = _objection(timeline, step, "rejection", meant[-1] if meant else None, said)
    found.message = message
    return found


def complaint(timeline: Timeline, episode: Episode, steps: list[Step]) -> Mistake | None:
    """What the user's next prompt holds against this episode."""
    shown = episode.next_prompt + pasted(episode.next.prompt) if episode.next else ""
    if found := _complaint(timeline, episode, steps, shown) if shown else None:
        found.message = next_message(episode)
    return found


def next_message(episode: Episode) -> str:
    return episode.next.ref if episode.next else ""


def notes(episode: Episode) -> list[Mistake]:
    return [
        mistake_in(
            episode,
            "note",
            mistake_id("said", _gist(note.text)),
            f"noted: {_gist(note.text)}",
            at=note.at,
            user_said=one_line(note.text, 4 * QUOTED),
            message=f"{episode.session}/{note.id}",
            cost=Cost(prompts=1),
        )
        for note in episode.notes
    ]


def _complaint(
    timeline: Timeline, episode: Episode, steps: list[Step], shown: str
) -> Mistake | None:
    """`shown` has what the user pasted too, which is evidence but not their words."""
    said = episode.next_prompt
    fields = {
        "at": episode.events[-1].at if episode.events else episode.at,
        "user_said": one_line(said, QUOTED),
        "cost": Cost(prompts=1),
    }
    # Words such as "no" or "still broken" say nothing of the cause, so they group nothing.
    opening, gist, alone = opening_of(said), _gist(said), mistake_id("said", episode.ref)
    lines = error_output.lines_of(shown[:5000])
    shows_failure = error_output.tests_ran_red(lines) or error_output.does_not_compile(lines)
    if steps and _CLAIM.search(episode.final_reply) and (shows_failure or disputes(said)):
        signature = f"disputed: {gist or 'a pasted failure'}"
        return mistake_in(episode, "disputed", alone, signature, failed=_claim(episode), **fields)
    if not is_correction(said, is_answer=episode.final_reply.endswith("?")):
        return None
    if not steps and not episode.final_reply:
        return None
    if is_exception(said):
        id = mistake_id("noise", noise.STEERING)
        return mistake_in(episode, "correction", id, noise.STEERING, noise=noise.STEERING, **fields)
    for step in reversed(steps[-_STEPS_IN_MIND:]):
        for command in reversed(main_commands(step.call)):
            is_meant = is_named(command, opening) and not is_asked_for(command, opening)
            is_meant = is_meant or _is_banned(command, opening)
            if is_meant or replacement(timeline, step, command, opening):
                return _objection(timeline, step, "correction", command, said)
        name = step.path.rpartition("/")[2]
        if step.call.action.is_editing and has_word(opening, name):
            return _objection(timeline, step, "correction", None, said)
        if path := _forbidden_path(step, opening):
            id, signature = mistake_id("objects", path), f"the user objects to edit of {path}"
            detector = derived(writes=path)
            return step.mistake("correction", id, signature, detector=detector, **fields)
    id = mistake_id("said", gist) if len(terms(gist)) >= _TERMS_OF_A_LESSON else alone
    signature = f"corrected: {gist}"
    if steps and steps[-1].failed and (detector := _same_program(steps[-1], dictated(opening))):
        return steps[-1].mistake("correction", id, signature, detector=detector, **fields)
    return mistake_in(episode, "correction", id, signature, **fields)


def _objection(
    timeline: Timeline, step: Step, kind: Kind, command: Command | None, said: str
) -> Mistake:
    """The user objected to this call. Where that is to its input alone, a replay can test it."""
    detector: Detector | None = None
    done, cure = None, Cure()
    is_ban = has(_PROHIBITION, opening_of(said))
    if command:
        subject = " ".join(base_command(command))
        variant = replacement(timeline, step, command, opening_of(said)) if said else None
        done, chance = running(variant.command) if variant else None, running(command)
        flags = [word for word in command.words if word[:1] == "-" and has_word(said, word)]
        words = [*base_command(command)[1:], *flags]
        lacks = added_setup(step.call, variant.step.call) if variant else []
        if (
            variant
            and not lacks
            and not flags
            and base_command(variant.command) == base_command(command)
        ):
            lacks = cure_rules.new_flags(command, variant.command)[:1]
        exact = as_typed(command, input_has=words, input_lacks=lacks)
        detector = sharpest(variant and variant.step, exact) if variant or is_ban else None
        if variant:
            cure = cure_by(step, command, variant)
        elif _is_banned(command, opening_of(said)):
            cure, done = Cure(way="leave out", subject=subject), _the_rest(step, command)
    elif step.call.action.is_editing and step.path:
        path = step.path.rpartition("/")[2] if step.path.startswith("/") else step.path
        subject, chance = f"edit of {path}", derived(tool=hosts.names_of(*hosts.EDITING))
        if re.search(rf"generated|{_HANDS_OFF}", said, re.I):
            detector, done = derived(tool=hosts.names_of(*hosts.EDITING), input_has=[path]), chance
    else:
        subject, chance = step.call.tool, derived(tool=step.call.tool)
    if detector is None and kind == "rejection":
        named = [subject.rpartition(" ")[2]] if step.path else []
        words = list(base_command(command)) if command else named
        detector = derived(tool=step.call.tool, input_has=words, rejected=True)
    return step.mistake(
        kind,
        mistake_id("objects", subject.removeprefix("edit of ")),
        f"the user objects to {subject}",
        user_said=one_line(said, QUOTED),
        cure=cure,
        detector=detector,
        step=done,
        chance=chance,
        cost=timeline.cost(step) + Cost(prompts=int(bool(said))),
    )


def forbids(command: Command, said: str) -> bool:
    opening = opening_of(said)
    is_meant = is_named(command, opening) and not is_asked_for(command, opening)
    return _is_banned(command, opening) or (is_meant and has(_PROHIBITION, opening))


def _is_banned(command: Command, said: str) -> bool:
    words = base_command(command)
    return len(words) > 1 and bans(said, words[-1])


def _the_rest(step: Step, banned: Command) -> Detector | None:
    """What the same line did before the banned step, which is still wanted."""
    parts = main_commands(step.call)
    earlier = [part for part in parts[: parts.index(banned)] if not only_looks(part)]
    return running(earlier[-1]) if earlier else None


def _forbidden_path(step: Step, said: str) -> str:
    """A file that the call wrote through the shell, and that the user says not to edit."""
    for path in map(step.relative, step.call.action.written):
        name = path.rpartition("/")[2]
        file = rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"
        if re.search(rf"{_HANDS_OFF} \S*{file}|{file}`? is (?:auto-?)?generated", said, re.I):
            return name if path.startswith(("/", "~", "$", "..")) else path
    return ""


def _same_program(step: Step, told: str) -> Detector | None:
    """For a call that failed, where the user gives its program other arguments."""
    right = {command.name: command for command in commands(told) if command.name != "cd"}
    for command in step.call.action.commands:
        if right.get(command.name, command).words != command.words:
            words = [step.relative(word) for word in command.words[1:]]
            return as_typed(command, input_has=words, failed=True)
    return None


def _claim(episode: Episode) -> str:
    lines = episode.final_reply.splitlines()
    about_checks = (line for line in lines if re.search(r"\bpass|green", line))
    return one_line(next(about_checks, "") or next(filter(_CLAIM.search, lines), ""))


def _gist(text: str) -> str:
    return one_line(" ".join(re.findall(r"[\w'./-]*\w", opening_of(text).lower())), 80)


def dictated(said: str) -> str:
    """The first shell line that the user says to use or run, or nothing."""
    return next((line for line in _ORDER.findall(said) if commands(line)), "")


def obeying(line: str) -> Detector | None:
    """Matches a call that does what `line` does, and works."""
    parts = commands(line)
    command = next((part for part in reversed(parts) if not only_shows(part)), None)
    if command is None:  # It shows a file, which any tool may do.
        return derived(input_has=[*parts[0].words[1:][-1:]], failed=False)
    flags = [word.partition("=")[0] for word in command.words if re.match(r"--?\w", word)]
    return running(command, input_has=flags, failed=False)
