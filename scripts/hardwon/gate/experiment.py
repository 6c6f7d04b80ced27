"""An edit to test, and the tasks that can test it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hardwon.gate.verdict import Candidate
from hardwon.hosts import CLAUDE_CODE
from hardwon.memory.agent_context import export_paths
from hardwon.memory.rulebook import RULE_LISTS
from hardwon.memory.similarity import likeness
from hardwon.memory.skills import skill_path
from hardwon.mistakes.survey import read_survey
from hardwon.model.host import user_settings
from hardwon.proposals.decisions import apply
from hardwon.proposals.origins import TracedRule
from hardwon.proposals.rule_changes import ending
from hardwon.proposals.trial_record import Pair
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import Task, read_tasks
from hardwon.traces.call_text import call_line
from hardwon.traces.detectors import Detector
from hardwon.wiki.held_out import seen_sessions

# For a draft that names no mistake. On more, most pairs would go to work it has no bearing on.
MAX_NEAREST = 5
_LATEST = 5
_EFFORTS = ("low", "medium", "high", "xhigh", "max")


class Arm(NamedTuple):
    memory: Files
    instructions: Mapping[str, str | None]


class WorkingModel(NamedTuple):
    name: str = ""  # Empty: Claude Code's default.
    effort: Any = None


@dataclass(frozen=True)
class Experiment:
    before: Files
    after: Files
    # Other texts for instruction files, by their path from the top. None removes one.
    before_instructions: Mapping[str, str | None] = field(default_factory=dict)
    after_instructions: Mapping[str, str | None] = field(default_factory=dict)
    # The ids of the mistakes that it should cure, and how a full replay shows them.
    mistakes: set[str] = field(default_factory=set)
    detectors: list[Detector] = field(default_factory=list)
    # For a tripwire, where it would have fired: the ids of calls, and the refs of turns' ends.
    fired_at: set[str] | None = None
    # The user did not ask for the test, so it runs only dry tasks that the edit bears on.
    unasked: bool = False
    # When it was written. What its authors had read by then is not held out,
    written: float = 0
    # and neither are the tasks with these names.
    seen: set[str] = field(default_factory=set)
    # The rules that it touches, as hooks name them. Leave out what no hook hands over.
    rules: list[str] = field(default_factory=list)
    # In place of the project's own tasks.
    tasks: list[Task] | None = None
    about: str = ""  # Its text.
    # With no mistake, the tasks that are worded most like it serve. The user asks for such a guess.
    may_guess: bool = True
    # Empty: the one that the user works with. `replay.model` overrides both.
    model: str = ""

    @property
    def arms(self) -> tuple[Arm, Arm]:
        """Both would have the export of a rule under test, so neither gets it."""
        in_force = Files(self.before.folder)
        paths = {name: skill_path(name) for name in self.rules} | {**RULE_LISTS}
        exported = [name for name in self.rules if in_force.read(paths[name])]
        exports = {path: None for name in exported for path in export_paths(name)}
        return (
            Arm(self.before, {**exports, **self.before_instructions}),
            Arm(self.after, {**exports, **self.after_instructions}),
        )


def experiment_without(files: Files, rule: TracedRule, model: str = "") -> Experiment:
    """Today's memory without the rule, and with it."""
    without = files.copy()
    apply(without, ending([rule]))
    return Experiment(
        before=without,
        after=files,
        mistakes=rule.mistakes,
        detectors=[detector for lesson in rule.lessons for detector in lesson.detectors],
        written=max((lesson.created for lesson in rule.lessons), default=0),
        rules=[rule.name],
        about=rule.text,
        model=model,
    )


def working_model(project: Project, name: str = "") -> WorkingModel:
    """Claude Code's model in most of its latest sessions, unless one is named, and its effort."""
    own = (s for s in read_survey(project).sessions.values() if s.host == CLAUDE_CODE)
    sessions = sorted(own, key=lambda s: (s.headless, -s.ended_at))
    # One errand on a cheap model does not make that the working one.
    latest = [s.model for s in sessions if s.model and s.headless == sessions[0].headless]
    name = name or max(latest[:_LATEST], key=latest[:_LATEST].count, default="")
    # Transcripts do not have the level, so imported sessions leave it to the user's settings.
    levels = [*(s.effort for s in sessions if s.model == name), user_settings().get("effortLevel")]
    return WorkingModel(name, next((level for level in levels if level in _EFFORTS), None))


def make_tasks(project: Project, experiment: Experiment, should_yield: Callable[[], bool]) -> None:
    """Only those that this experiment can use."""
    if experiment.mistakes or not experiment.unasked:
        derive_tasks(
            project, should_yield, only=experiment.mistakes, unrelated=not experiment.unasked
        )


def choose_tasks(
    project: Project, experiment: Experiment, pairs: list[Pair]
) -> dict[Candidate, Task]:
    """Each task with its part in the verdict, the cheapest first."""
    if experiment.tasks is not None:
        tasks, evidence = experiment.tasks, experiment.tasks
    else:
        tasks = sorted(read_tasks(project.files()), key=lambda t: (t.kind != "dry", t.max_turns))
        tasks = [task for task in tasks if task.moment or not experiment.unasked]
        begun = {pair.task for pair in pairs if not pair.guard}
        evidence = _bearing_on(experiment, [t for t in tasks if not _is_control(t)], begun)
    ids = experiment.mistakes | {id for task in evidence for id in task.mistakes}
    seen = set(experiment.seen)
    if experiment.written:
        seen |= seen_sessions(project, read_survey(project), ids, experiment.written)
    names = {task.name for task in evidence}
    chosen = {}
    for task in tasks:
        if task.name in names:
            unseen = seen.isdisjoint(filter(None, (task.session, task.name)))
            chosen[Candidate(task.name, held_out=unseen)] = task
        elif task.check or task.answer:
            chosen[Candidate(task.name, guard=True)] = task

    # The control at which the rule is likeliest to go off comes first.
    controls = {t.name: t.moment.control_for for t in tasks if t.moment and _is_control(t)}
    wanted = ids if experiment.unasked else {"", *ids}
    fitting = [task for task in tasks if controls.get(task.name) in wanted]
    fitting.sort(key=lambda task: (not controls[task.name], -_nearness(experiment, task)))
    return chosen | {Candidate(t.name, guard=True, control=True): t for t in fitting if evidence}


def _is_control(task: Task) -> bool:
    return bool(task.moment and task.moment.lesson == "control")


def _bearing_on(experiment: Experiment, tasks: list[Task], begun: set[str]) -> list[Task]:
    own = [task for task in tasks if not task.session]
    derived = [task for task in tasks if task.session]
    is_guess = experiment.may_guess and not experiment.mistakes
    if not is_guess:
        derived = [task for task in derived if _shows_mistake(experiment, task)]
    # Tasks of several kinds from one episode are one piece of evidence. The cheapest kind stays,
    # unless the trial has begun on another.
    kinds: dict[str, str] = {}
    for task in sorted(derived, key=lambda task: task.name not in begun):
        kinds.setdefault(task.episode, task.kind)
    derived = [task for task in derived if task.kind == kinds[task.episode]]
    # So are two tasks at one moment, which a mistake with two ids can have.
    at: dict[object, Task] = {}
    for task in sorted(derived, key=lambda task: task.name not in begun):
        moment = task.moment
        at.setdefault(
            (moment.episode, moment.before) if moment else task.episode or task.name, task
        )
    derived = [task for task in derived if task in at.values()]
    if is_guess:
        derived.sort(key=lambda task: (task.name not in begun, -_nearness(experiment, task)))
    return own + (derived[:MAX_NEAREST] if is_guess else derived)


def _shows_mistake(experiment: Experiment, task: Task) -> bool:
    """A detector may also match another mistake's call, but that task wants another cure."""
    if experiment.mistakes.isdisjoint(task.mistakes):
        return False
    if experiment.fired_at is None or not task.moment:
        return True
    # A page may hold several mistakes, and one error may come from several commands.
    places = (task.moment.episode, *(call.id for call in task.moment.wrong))
    return not experiment.fired_at.isdisjoint(places)


def _nearness(experiment: Experiment, task: Task) -> float:
    step = f"{call_line(task.mistake)} {task.mistake.output[:300]}" if task.mistake else ""
    texts = (step, task.prompt, task.moment.passes_if if task.moment else "")
    return sum(likeness(experiment.about, text) for text in texts)
