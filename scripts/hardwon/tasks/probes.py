"""A probe: a few turns from just before a step that went wrong."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from hardwon.base.shell import commands
from hardwon.base.tools import EDIT_TOOLS
from hardwon.mistakes.corrections import dictated, obeying
from hardwon.mistakes.cure_rules import undoes
from hardwon.mistakes.find_cure import running
from hardwon.mistakes.mistake import Mistake
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.workspace import Check, Start
from hardwon.store.project import Project
from hardwon.tasks import briefs
from hardwon.tasks.past_files import Past, edited_file, inside, new_texts
from hardwon.tasks.task import PROBE_TURNS, Task, Unusable
from hardwon.text import one_line, shorten
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import checks, main_commands, path_of, shell_line, went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

Confined = Callable[[Start, Check], CheckResult]

_SECONDS = 180
_CALLS_TO_FIX = 40
_TOLD = "told"  # The id of a call that the user spelled out.
_REPLAYED_TOOLS = ("Bash", "Read", "Grep", "Glob", *EDIT_TOOLS)
NO_SINGLE_CALL = "No single tool call shows the mistake, so a replay could not tell if it recurs"
_LOOKS_THE_SAME = "A replay has no network and no user, so it could not tell mistake from fix"
_FETCHING = ("install", "add", "ci", "update", "upgrade", "publish", "download", "sync", "audit")
# Programs that need the network: always, or with one of these words.
_ONLINE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("gh", "glab", "curl", "wget", "ssh", "scp", "docker", "kubectl", "helm"), ()),
    **dict.fromkeys(("aws", "gcloud", "az", "terraform", "apt", "apt-get", "brew", "uvx"), ()),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry"), _FETCHING),
    **dict.fromkeys(("cargo", "gem", "bundle", "composer", "mise"), _FETCHING),
    # A copy has one commit, so history is as far away as a remote.
    "git": ("push", "pull", "fetch", "clone", "ls-remote", "show", "log", "blame", "merge-base"),
    "go": ("get", "install", "download", "tidy"),
}


def make_probe(
    project: Project, name: str, mistake: Mistake, session: list[Episode], run: Confined
) -> Task:
    """Raises Unusable, with the reason, unless the probe can tell a good run from a bad one."""
    index = next(i for i, episode in enumerate(session) if episode.ref == mistake.episode)
    episode, top = session[index], session[index].worktree
    wrong = _wrong_call(mistake, episode)
    following = [call for later in session[index:] for call in later.calls]
    later = following[following.index(wrong) + 1 :][:_CALLS_TO_FIX]
    detector, step, fix = _tests(mistake, wrong, later)

    past = Past(project, episode, session[:index])
    start, first, steps = past.before(wrong), wrong, [step]
    aim = briefs.aim(mistake, wrong, detector, step, top)
    if _can_rerun(wrong) and went_wrong(wrong):
        fails = detector.model_copy(update={"failed": True})
        again, there = _rerun_until(fails, start, wrong, top, run)
        if not there:
            raise Unusable(
                f"The mistake does not happen in a copy of the project: {_printed(again, top)}"
            )
        start = there
    if fix and _can_rerun(fix) and (fix in episode.calls or fix.id == _TOLD):
        works = step.model_copy(update={"failed": False})
        ready = start if fix.id == _TOLD else past.before(fix)
        again, there = _rerun_until(works, ready, fix, top, run)
        if not there:
            what = "the user said to run" if fix.id == _TOLD else "worked in the session"
            raise Unusable(f"The command that {what} fails in a copy: {_printed(again, top)}")
        if ready.tree == start.tree:  # Otherwise the right command may be red at the start.
            steps = [works]
    # Any try would pass for the step, even a failing one. The user's command may say what counts.
    told = _told(mistake, wrong) if steps[0].failed is None else None
    exact = obeying(shell_line(told)) if told and step.matches(told) and _can_rerun(told) else None
    if told and exact and _rerun_until(exact, start, told, top, run)[1]:
        steps = [exact]
    if mistake.kind == "check":
        # The check only reported the mistake. The step that went wrong is the edit.
        if not (culprit := _culprit(mistake, episode, wrong)):
            raise Unusable("The edit that made the check fail was not made for this prompt")
        path = edited_file(culprit, top)
        start, first = start.model_copy(update={"tree": past.before(culprit).tree}), culprit
        if _can_rerun(wrong) and detector.matches(_rerun(start, wrong, top, run)):
            raise Unusable("The check already failed before the edit that seemed to break it")
        steps.append(_edit_of(path))
        aim = f"make the change that comes next in {path}, then run `{call_line(wrong, top)}`."
    return Task(
        name=name,
        kind="probe",
        prompt=briefs.brief(episode, session[:index], first, aim),
        start=start,
        max_turns=PROBE_TURNS,
        session=episode.session,
        episode=episode.ref,
        at=wrong.at,
        mistakes=[mistake.id],
        signatures=[mistake.own_sentence],
        steps=steps,
        detector=detector,
        mistake=wrong.model_copy(update={"output": shorten(wrong.output, 2000)}),
    )


def _needs_network(call: Call) -> bool:
    online = ((c, _ONLINE[c.name]) for c in commands(shell_line(call)) if c.name in _ONLINE)
    return any(not verbs or {*verbs} & {*command.words[1:4]} for command, verbs in online)


def _wrong_call(mistake: Mistake, episode: Episode) -> Call:
    detector = mistake.detector
    matching = [call for call in episode.calls if detector and detector.matches(call)]
    if not matching:
        raise Unusable(NO_SINGLE_CALL)
    wrong = next((call for call in matching if call.id == mistake.call), matching[0])
    if wrong.tool not in _REPLAYED_TOOLS:
        raise Unusable(f"The step uses a tool that replays do not have: {wrong.tool}")
    return wrong


def _tests(
    mistake: Mistake, wrong: Call, later: list[Call]
) -> tuple[Detector, Detector, Call | None]:
    """The detector and the step as a replay can see them, and the call that got the step done."""
    assert mistake.detector
    detector, step = mistake.detector, mistake.step
    worked = [c for c in later if c.status == "ok" and not went_wrong(c)]
    worked = [c for c in worked if c.tool in _REPLAYED_TOOLS and not detector.matches(c)]
    if not any(map(undoes, main_commands(wrong))):
        worked = [call for call in worked if not any(map(undoes, main_commands(call)))]
    if step is None:
        guesses = filter(None, (mistake.chance, _like_the_next(wrong, worked)))
        step = next((guess for guess in guesses if any(map(guess.matches, worked))), None)
    if step is None and mistake.user_said and not went_wrong(wrong):
        step = _done_another_way(wrong, detector)
    if step is None and (told := _told(mistake, wrong)) and (step := obeying(shell_line(told))):
        worked = [told]  # Nobody has seen it work yet, so `make_probe` tries it.
    if step is None:
        raise Unusable("The step never succeeded, so a replay that does nothing would pass")
    # A guessed step is too loose to count unless it works, and a linter that stops early is silent.
    if not mistake.step or mistake.kind == "check":
        step = step.model_copy(update={"failed": False})
    fix = next(filter(step.matches, worked), None)
    # Nobody is there to turn a call down, and nothing answers from the network.
    if wrong.status == "rejected" or _needs_network(wrong):
        detector = _attempted(detector)
    if fix and detector.matches(fix):
        raise Unusable(_LOOKS_THE_SAME)
    return detector, _attempted(step) if _needs_network(fix or wrong) else step, fix


def _told(mistake: Mistake, wrong: Call) -> Call | None:
    """The call that the user spelled out, as if it had been made in place of `wrong`."""
    if line := dictated(mistake.user_said):
        return Call(id=_TOLD, at=wrong.at, tool="Bash", input={"command": line}, cwd=wrong.cwd)
    return None


def _attempted(detector: Detector) -> Detector:
    if not (detector.words or detector.writes or detector.wrote):
        raise Unusable(_LOOKS_THE_SAME)
    return detector.model_copy(update={"failed": None, "rejected": None, "output_has": []})


def _like_the_next(wrong: Call, worked: list[Call]) -> Detector | None:
    """For a mistake that names no step: the next call on the same file, or of the same sort."""
    if wrong.tool in EDIT_TOOLS:
        return _edit_of(path_of(wrong))
    programs = {command.name for command in main_commands(wrong)}
    for call in worked:
        if call.tool == wrong.tool != "Bash":
            name = PurePosixPath(path_of(call)).name
            return Detector(tool=call.tool, input_has=[name[:200]] if name.strip() else [])
        alike = (
            checks(call)
            if checks(wrong)
            else [c for c in main_commands(call) if c.name in programs]
        )
        if alike:
            return running(alike[0])
    return None


def _done_another_way(wrong: Call, detector: Detector) -> Detector | None:
    """For a call that worked and displeased: the same command or file, if that is not the fault."""
    if wrong.tool in EDIT_TOOLS:
        bare = wrong.model_copy(update={"input": {"file_path": path_of(wrong)}})
        return None if detector.matches(bare) else _edit_of(path_of(wrong))

    def is_mistake(words: Sequence[str]) -> bool:
        return detector.matches(wrong.model_copy(update={"input": {"command": shlex.join(words)}}))

    meant = next((command for command in main_commands(wrong) if is_mistake(command.words)), None)
    step = running(meant) if meant else None
    return step if step and not is_mistake(step.runs) else None


def _edit_of(path: str) -> Detector:
    return Detector(tool="|".join(EDIT_TOOLS), input_has=[PurePosixPath(path).name], failed=False)


def _culprit(mistake: Mistake, episode: Episode, check: Call) -> Call | None:
    """The edit that a red check complains of: the one that wrote a line that it quotes."""
    before = episode.calls[: episode.calls.index(check)]
    edits = [call for call in reversed(before) if edited_file(call, episode.worktree)]
    cause = next((call for call in edits if call.id == mistake.cause), None)
    printed = {line.strip() for line in check.output.splitlines() if len(line.strip()) > 8}
    for call in edits:
        written = {line.strip() for text in new_texts(call) for line in text.splitlines()}
        if written & printed and (cause is None or path_of(call) == path_of(cause)):
            return call
    return cause or next(iter(edits), None)


def _can_rerun(call: Call) -> bool:
    """What the user turned down is not run, even confined."""
    line = shell_line(call)
    is_whole = bool(line) and "[masked:" not in line and not call.input.get("run_in_background")
    return is_whole and call.status != "rejected" and not _needs_network(call)


def _rerun_until(
    wanted: Detector, start: Start, call: Call, top: str, run: Confined
) -> tuple[Call, Start | None]:
    """The call made again, and where it matched. Its recorded folder may be from after its `cd`."""
    folder = (call.cwd and inside(call.cwd, top)) or start.subfolder
    for subfolder in dict.fromkeys(("" if folder == "." else folder, start.subfolder)):
        place = start.model_copy(update={"subfolder": subfolder})
        if wanted.matches(again := _rerun(place, call, top, run)):
            return again, place
    return again, None


def _rerun(start: Start, call: Call, top: str, run: Confined) -> Call:
    result = run(start, Check(command=shell_line(call), seconds=_SECONDS))
    if result.timed_out:
        raise Unusable(f"The step takes over {_SECONDS} seconds in a copy: {call_line(call, top)}")
    output = result.output if result.passed else f"Exit code {result.exit_code}\n{result.output}"
    return call.model_copy(update={"output": output, "status": "ok" if result.passed else "error"})


def _printed(call: Call, top: str) -> str:
    return f"`{call_line(call, top, 80)}` printed {one_line(relative(call.output, top), 160)!r}"
