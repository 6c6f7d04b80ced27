"""An edit to test, and the tasks that can test it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hardwon.gate.verdict import Candidate
from hardwon.memory.similarity import likeness
from hardwon.proposals.trial_record import Pair
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.tasks.task import Task, read_tasks
from hardwon.traces.call_text import call_line
from hardwon.traces.detectors import Detector

# For an edit that names no mistake. On more, most pairs would go to work it has no bearing on.
MAX_NEAREST = 5


@dataclass(frozen=True)
class Experiment:
    before: Files
    after: Files
    # Instruction files to put into the copy, by their path from its top. None removes one.
    before_instructions: Mapping[str, str | None] = field(default_factory=dict)
    after_instructions: Mapping[str, str | None] = field(default_factory=dict)
    # The ids of the mistakes that it should cure. With neither, any task serves.
    mistakes: set[str] = field(default_factory=set)
    detectors: list[Detector] = field(default_factory=list)
    # The sessions, or the names of tasks, that its authors had read when they wrote it.
    seen: set[str] = field(default_factory=set)
    # The rules that it touches, as hooks name them. Leave out what no hook hands over.
    rules: list[str] = field(default_factory=list)
    # In place of the project's own tasks.
    tasks: list[Task] | None = None
    # Its text, by which tasks are chosen when it names no mistake.
    about: str = ""
    # Empty: the one that the user worked with last. `replay.model` overrides both.
    model: str = ""


def choose_tasks(
    project: Project, experiment: Experiment, pairs: list[Pair]
) -> dict[Candidate, Task]:
    """Each task with its part in the verdict, the cheapest first."""
    if experiment.tasks is not None:
        tasks, evidence = experiment.tasks, experiment.tasks
    else:
        tasks = sorted(read_tasks(project.files()), key=lambda task: task.kind != "probe")
        evidence = _bearing_on(experiment, tasks, {pair.task for pair in pairs if not pair.guard})
    names = {task.name for task in evidence}
    chosen = {}
    for task in tasks:
        if task.name in names:
            unseen = experiment.seen.isdisjoint(filter(None, (task.session, task.name)))
            chosen[Candidate(task.name, held_out=unseen)] = task
        elif task.kind == "outcome":
            chosen[Candidate(task.name, guard=True)] = task
    return chosen


def _bearing_on(experiment: Experiment, tasks: list[Task], begun: set[str]) -> list[Task]:
    own = [task for task in tasks if not task.session]
    derived = [task for task in tasks if task.session]
    names_a_mistake = bool(experiment.mistakes or experiment.detectors)
    if names_a_mistake:
        derived = [task for task in derived if _shows_mistake(experiment, task)]
    else:
        derived.sort(key=lambda task: (task.name not in begun, -_nearness(experiment, task)))
    # A probe and its episode's outcome task are one piece of evidence, and the probe is cheaper.
    probed = {task.episode for task in derived if task.kind == "probe"}
    derived = [task for task in derived if task.kind == "probe" or task.episode not in probed]
    return own + (derived if names_a_mistake else derived[:MAX_NEAREST])


def _shows_mistake(experiment: Experiment, task: Task) -> bool:
    return not experiment.mistakes.isdisjoint(task.mistakes) or any(
        task.mistake and detector.matches(task.mistake) for detector in experiment.detectors
    )


def _nearness(experiment: Experiment, task: Task) -> float:
    step = f"{call_line(task.mistake)} {task.mistake.output[:300]}" if task.mistake else ""
    return likeness(experiment.about, step) + likeness(experiment.about, task.prompt)
