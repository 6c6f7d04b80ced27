"""The next model may not need a rule that the last one did: say so once, and test it again."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from hardwon.ageing.stale_rules import offer, tidying
from hardwon.gate.experiment import Experiment, choose_tasks, experiment_without, make_tasks
from hardwon.gate.trial import expected_cost, run_trial
from hardwon.gate.verdict import TASKS_NEEDED, verdict_of
from hardwon.hosts import CLAUDE_CODE, CODEX
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.proposals import impact_log
from hardwon.proposals.evidence import hosts_behind
from hardwon.proposals.origins import TracedRule, rules_in_force
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.rule_changes import rewritten
from hardwon.proposals.trial_record import Trial
from hardwon.record.audit_record import AUDIT_RECORD, read_audit_record
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.news import leave_news
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.store.settings import Settings
from hardwon.tasks.task import TRIES
from hardwon.text import count, first_few, one_line
from hardwon.traces.sendable import Sendable

if TYPE_CHECKING:
    from hardwon.model.runner import Runner

# A model counts as still in use while it ran one of this many sessions.
RECENT_SESSIONS = 10
FEWEST_PAIRS = 3
ENOUGH_PAIRS = 6
_NAMED = 5
# A provider's prefix, a date or a context size does not make another model.
_DECORATION = re.compile(r"^.*anthropic[./]|\[\w+\]$|[-@]\d{8}|-v\d+:\d+|-latest")


class _Settled(Exception):
    """Enough pairs have run to tell whether the model needs the rule."""


def plain_name(model: str) -> str:
    return _DECORATION.sub("", model.lower())


def recent_models(survey: Survey, settings: Settings) -> list[str]:
    """Those of Claude Code's latest sessions, newest first. The first is the working model."""
    own = (session for session in survey.worked if session.host == CLAUDE_CODE)
    sessions = sorted(own, key=lambda session: -session.ended_at)
    counted = (s for s in sessions if settings.learn_from_headless or not s.headless)
    return [session.model for session in counted if session.model][:RECENT_SESSIONS]


def written_for_another(rules: list[TracedRule], model: str) -> list[TracedRule]:
    """Those that `model` is handed, although they answer the mistakes of another."""

    def is_handed(rule: TracedRule) -> bool:
        if rule.host == CODEX:
            return False
        parts = rule.skill.only_models if rule.skill else []
        return not parts or any(part.lower() in model.lower() for part in parts)

    return [r for r in rules if plain_name(r.model) not in ("", plain_name(model)) and is_handed(r)]


def notice_change(home: Home, project: Project) -> None:
    """Leave a line for the user, once for each model. It calls no model."""
    if project.paused or project.frozen:
        return
    settings, files = home.settings(), project.files()
    rules = [rule for rule in rules_in_force(files) if rule.model]
    model = next(iter(recent_models(read_survey(project), settings)), "") if rules else ""
    name, rules = one_line(plain_name(model), 100), written_for_another(rules, model)
    if not (model and rules) or name in read_audit_record(files).announced_models:
        return
    title = f"The working model is now {name}"
    with project.change(title) as files:
        record = read_audit_record(files)
        record.announced_models.append(name)
        write_record(files, AUDIT_RECORD, record)
        listed = "\n".join(f"- {rule.label} was written for {rule.model}" for rule in rules)
        impact_log.note(files, title, listed)
        names = first_few([rule.label for rule in rules], _NAMED)
        is_doubted = any(map(_may_be_outgrown, rules))
        will_test = is_doubted and settings.learn and _replays_run_on(model, settings)
        line = (
            f"you now work with {model}, and {count(len(rules), 'rule')} "
            f"{'was' if len(rules) == 1 else 'were'} written for another model: {names}. "
            + ("Replays will test what it still needs, within your budget. " if will_test else "")
            + "See /hardwon:audit"
        )
        leave_news(project, line, attended=not settings.learn_from_headless)


def retest(runner: "Runner", project: Sendable) -> list[Proposal]:
    """Replay with and without each such rule, within the budget. A later call carries on."""
    project.ensure_thawed()
    settings = runner.home.settings()
    rules = list(filter(_may_be_outgrown, rules_in_force(project.files())))
    recent = recent_models(read_survey(project), settings) if rules else []
    if not recent or not _replays_run_on(recent[0], settings):
        return []
    rules = written_for_another(rules, recent[0])
    proposals, whole = [], read_survey(project.whole)
    for rule in rules:
        trial = _carry_on(runner, project, rule, recent[0])
        if trial.finished and (proposal := _if_unneeded(rule, trial, recent, whole)):
            with project.change_rules(f"Propose to {proposal.action} {rule.name}") as files:
                if offer(files, proposal):
                    proposals.append(proposal)
    return proposals


def retest_of(files: Files, rule: TracedRule, model: str) -> Trial:
    return read_record(files, _record_path(rule, model), Trial)


def _may_be_outgrown(rule: TracedRule) -> bool:
    """What the user asked for, they want of any model."""
    is_wish = any(lesson.example and lesson.example.user_said for lesson in rule.lessons)
    return not (rule.pinned or is_wish)


def _record_path(rule: TracedRule, model: str) -> str:
    key = ascii([rule.name, rule.text, plain_name(model)])
    return f"{TRIES}/model-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"


def _replays_run_on(model: str, settings: Settings) -> bool:
    """Replays on a model that the user chose for them say nothing about the working one."""
    return plain_name(settings.replay.model or "") in plain_name(model)


def _carry_on(runner: "Runner", project: Sendable, rule: TracedRule, model: str) -> Trial:
    files = project.files()
    trial = retest_of(files, rule, model)
    if trial.finished or (rule.skill and files.read(rule.path) != rule.stored):
        return trial

    def keep(latest: Trial) -> None:
        nonlocal trial
        # This asks only whether the rule is still needed, which takes fewer pairs than proof.
        is_clear = latest.wins > latest.losses or len(latest.pairs) >= ENOUGH_PAIRS
        trial = latest.model_copy(update={"finished": latest.finished or is_clear})
        with project.change(f"Test {rule.name} on {plain_name(model)}") as files:
            write_record(files, _record_path(rule, model), trial)
            if trial.finished:
                impact_log.note(files, f"Tested {rule.label} again, on {model}", trial.summary())
        if trial.finished:
            raise _Settled

    experiment = _experiment(runner, project, rule, model)
    with suppress(_Settled):
        run_trial(runner, project, experiment, trial, keep)
        more = expected_cost(runner.home, project, experiment, trial).pairs
        if len(trial.pairs) >= FEWEST_PAIRS and not more:
            keep(trial.model_copy(update={"finished": True}))
    return trial


def _experiment(runner: "Runner", project: Sendable, rule: TracedRule, model: str) -> Experiment:
    """Only on tasks that call for the rule: to pass any other without it shows nothing."""
    experiment = replace(experiment_without(project.files(), rule, model), may_guess=False)
    make_tasks(project, replace(experiment, unasked=True), runner.should_yield)
    won = {pair.task for lesson in rule.lessons for pair in lesson.trial.pairs if pair.gain > 0}
    tasks = {
        candidate: task
        for candidate, task in choose_tasks(project, experiment, []).items()
        if not candidate.guard and (task.session or task.name in won or not rule.lessons)
    }
    # A lone held-out task would get one pair, which is too few to call a rule unneeded.
    few = sum(candidate.held_out for candidate in tasks) < TASKS_NEEDED
    seen = {task.name for task in tasks.values() if few}
    return replace(experiment, tasks=list(tasks.values()), seen=seen)


def _if_unneeded(
    rule: TracedRule, trial: Trial, recent: list[str], survey: Survey
) -> Proposal | None:
    model, pairs = recent[0], count(len(trial.pairs), "replay")
    if trial.verdict == "worse":
        why = f"With it, {model} did worse in {trial.losses} of {pairs}."
    elif all(pair.before.passed and not pair.before.recurred for pair in trial.pairs):
        why = f"Without it, {model} got the step right in all of {pairs}."
    else:
        return None
    why = f"It was written for {rule.model}. {why}"
    # Hooks match parts of names, and one model's name can be the beginning of another's.
    parts = [p for p in (plain_name(rule.model), rule.model.lower()) if p not in model.lower()]
    is_gone = plain_name(rule.model) not in map(plain_name, recent)
    if not rule.host and any(CODEX in hosts_behind(lesson, survey) for lesson in rule.lessons):
        if not (rule.skill and is_gone):
            return None  # These replays say nothing about Codex, which needed it too.
        change = rewritten(rule, rule.skill.model_copy(update={"host": CODEX}).render())
        proposal = tidying(rule, "limit", f"{why} This keeps it for Codex alone.", change)
    elif is_gone:
        proposal = tidying(rule, "retire", why)
    elif rule.skill and parts:
        limited = rule.skill.model_copy(update={"only_models": parts[:1]}).render()
        change = rewritten(rule, limited)
        proposal = tidying(rule, "limit", f"{why} This keeps it for {parts[0]} alone.", change)
    else:
        return None  # It cannot be limited, and the model that needs it is still in use.
    # The proposal's edit is to take the rule away, so the two sides change places.
    turned = [p.model_copy(update={"before": p.after, "after": p.before}) for p in trial.pairs]
    proposal.trial = verdict_of(turned).model_copy(update={"finished": True})
    return proposal
