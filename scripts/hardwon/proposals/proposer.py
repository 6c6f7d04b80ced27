"""The proposer: one edit for one diagnosed failure, or none."""

from dataclasses import replace
from pathlib import Path

from hardwon import hosts
from hardwon.errors import HardwonError, Refused, UnusableReply
from hardwon.masking import mask
from hardwon.memory.rulebook import RULE_LISTS
from hardwon.memory.skills import read_skills, skill_path
from hardwon.memory.tripwires import CallTripwire, Tripwire
from hardwon.model.ask import Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.proposals import edits, guards, remembered, small_model
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.diagnosis import Diagnosis
from hardwon.proposals.edits import Edit
from hardwon.proposals.failure import Failure, fix_words
from hardwon.proposals.overlaps import mark_compared
from hardwon.proposals.own_tools import owner_of
from hardwon.proposals.proposal import Change, Proposal
from hardwon.proposals.proposer_context import ProposerContext
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.rule_changes import as_skill
from hardwon.proposals.told import key_of
from hardwon.proposals.trial_record import Trial, needs_no_replay
from hardwon.proposals.tripwire_writer import Wanted, write_tripwire
from hardwon.store.files import Files
from hardwon.text import one_line
from hardwon.traces.sendable import Sendable, has_codex
from hardwon.wiki.pages import log

PROPOSER_USD = 0.40
# The wording passes the guards first, with this in the place of a tripwire that is yet to be found.
_SOME_TRIPWIRE = CallTripwire(has=["..."], fix="...")


def propose(
    runner: Runner,
    project: Sendable,
    files: Files,
    failure: Failure,
    diagnosis: Diagnosis,
    with_wiki: bool = True,
    reply_cache: Path | None = None,
) -> Proposal | None:
    """An edit that passed the guards, not yet saved. Refusals are logged, and handed back."""
    assert diagnosis.failure_type != "none"
    own = remembered.untied(files)
    readable = ProposerContext(project, files, with_wiki, failure.episodes)
    small = profile(runner.home, "proposer").wording_only
    levels = failure.options.levels_for(diagnosis.failure_type)
    levels = [one for one in levels if one != "instructions" or (readable.editable and not small)]
    context = guards.GuardInputs(
        options=failure.options,
        task_texts=[episode.prompt for episode in failure.episodes],
        expected_answers=failure.expected_answers,
        project_rules=readable.project_rules,
        must_name=fix_words(failure.mistake) if diagnosis.failure_type == "procedure" else [],
        also_worked=failure.commands_that_worked,
        last_seen=failure.mistakes[-1].at,
        hosts=frozenset(failure.hosts),
    )
    name, owner = failure.pattern.name, owner_of(project, failure.everywhere)

    def whole(reply: Edit) -> Edit:
        edit = small_model.completed(reply, failure, files) if small else reply
        if diagnosis.failure_type == "habit" and "generalist" in levels:
            edit = edits.as_habit(edit, files)
        # A rule that is there already may say more, and to every agent.
        is_new = not edit.merges and files.read(skill_path(edit.rule_name)) is None
        return edit.model_copy(update={"only_in": owner}) if owner and is_new else edit

    def build(edit: Edit, wire: Tripwire | None) -> Proposal:
        changes = edits.changes(edit, failure, files, project.root, wire)
        return _proposal(edit, changes, failure, diagnosis, files)

    def refuse(reply: Edit) -> str:
        if reply.level == "none" and not reply.contradicts:
            return ""
        edit = whole(reply)
        try:
            reason = edits.incomplete(edit, files, readable.editable) or guards.refusal(
                build(edit, _SOME_TRIPWIRE if edit.tripwire else None), files, context
            )
        except HardwonError as error:
            reason = str(error)
        if reason:
            log(files, f"A guard refused an edit for {name}: {reason}")
        return reason

    # What matters most comes last.
    prompt = sections(
        readable.overview(failure),
        data(
            "The user's own rules. If one covers this failure, answer `none` with `answered_by`",
            "\n".join(
                f"{skill.name}: {skill.body}" for skill in read_skills(files) if skill.name in own
            ),
            2_000,
        ),
        failure.describe(with_wiki),
        data(f"Diagnosed as {diagnosis.failure_type}", diagnosis.evidence),
        _whose(failure) if has_codex(project) else "",
        f"Episodes that you may read: {', '.join(e.ref for e in failure.episodes[-3:])}",
        f"The levels that are open: {', '.join(levels)}.",
    )
    question = Question(
        "proposer", instructions(__file__), prompt, Edit, PROPOSER_USD, readable.read
    )
    if small:
        prompt, form = small_model.prompt(failure, with_wiki), small_model.form(failure, levels)
        question = replace(question, prompt=prompt, form=form, read=None)
    try:
        reply = ask(runner, question, refuse, reply_cache)
    except Refused:
        raise
    except UnusableReply as error:
        log(files, f"No edit for {name}. {error}")
        return None
    if reply.value.level == "none" and reply.value.answered_by in own:
        remembered.tie(files, own[reply.value.answered_by], failure)
        return None
    if reply.value.level == "none" and not reply.value.contradicts:
        log(files, f"The proposer ({reply.model}) saw no edit worth making for {name}.")
        return None
    edit = whole(reply.value)
    proposal = build(edit, None)
    if edit.level == "skill" and edit.tripwire:
        history, skill = History(project), edits.skill_of(edit, failure, files, None)
        breaches = Breaches(failure.everywhere or failure.mistakes, failure.pattern.detectors)
        wanted = Wanted(skill, breaches, failure.most_telling)
        if wire := write_tripwire(runner, history, wanted, reply_cache):
            proposal = build(edit, wire)
            proposal.backtests = [history.backtest(skill, wire, breaches)]
        else:  # The words may still be worth having.
            edit = whole(reply.value.model_copy(update={"tripwire": False}))
            proposal = build(edit, None)
        if reason := guards.refusal(proposal, files, context):
            log(files, f"No edit for {name}. {'' if wire else 'No tripwire fits it. '}{reason}")
            return None
    if edit.only_in and edit.level in RULE_LISTS:
        proposal = as_skill(proposal, files, host=edit.only_in)
    proposal.author = reply.model
    proposal.flags = flags(proposal.added)
    if readable.showed_all and not small and edit.text.strip():
        mark_compared(files, [key_of(edit.text)])
    return proposal


def _whose(failure: Failure) -> str:
    names = " and ".join(hosts.TITLES[host] for host in sorted(failure.hosts))
    return f"Rules go to both Claude Code and Codex here. These episodes are of {names}."


def _proposal(
    edit: Edit, changes: list[Change], failure: Failure, diagnosis: Diagnosis, files: Files
) -> Proposal:
    pattern, turned = failure.pattern, edits.named_rules(files, edit.contradicts)
    assert diagnosis.failure_type != "none"
    is_said = turned and failure.mistakes[-1].user_said
    return Proposal(
        level=turned[0].level if edit.level == "none" else edit.level,
        name=turned[0].name if edit.level == "none" else edit.rule_name,
        action="retire" if edit.level == "none" else "lesson",
        replaces={rule.id: rule.words for rule in turned},
        trial=needs_no_replay() if is_said else Trial(),
        summary=pattern.title,
        changes=changes,
        failure_type=diagnosis.failure_type,
        diagnosis=one_line(mask(diagnosis.evidence), 600),
        patterns=[pattern.name],
        episodes=pattern.episodes,
        mistakes=pattern.mistakes,
        signatures=pattern.signatures,
        detectors=pattern.detectors,
        example=failure.example,
        model=failure.claude_model,
    )
