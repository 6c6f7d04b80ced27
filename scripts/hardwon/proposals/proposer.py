"""The proposer: one edit for one diagnosed failure, or none."""

from pathlib import Path

from hardwon.errors import UnusableReply
from hardwon.live.masking import mask
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runs import Runner
from hardwon.model.typed import Question, ask
from hardwon.proposals import edits, guards
from hardwon.proposals.diagnosis import Diagnosis
from hardwon.proposals.edits import Edit
from hardwon.proposals.failure import Failure
from hardwon.proposals.flags import flags
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.shelf import Shelf
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.text import one_line
from hardwon.wiki.pages import log

PROPOSER_USD = 0.40


def propose(
    runner: Runner,
    project: Project,
    files: Files,
    failure: Failure,
    diagnosis: Diagnosis,
    with_wiki: bool = True,
    kept: Path | None = None,
) -> Proposal | None:
    """An edit that passed the guards, not yet saved. Refusals are logged, and handed back."""
    shelf = Shelf(project, files, with_wiki)
    levels = failure.options.levels_for(diagnosis.failure_type)
    context = guards.Context(
        options=failure.options,
        task_texts=[episode.prompt for episode in failure.episodes],
        expected_answers=failure.expected_answers,
        project_rules=shelf.project_rules,
        must_name=edits.fix_words(failure) if diagnosis.failure_type == "procedure" else [],
    )
    name = failure.pattern.name

    def refuse(edit: Edit) -> str:
        if edit.level == "none":
            return ""
        reason = edits.incomplete(edit, failure, files) or guards.refusal(
            _proposal(edit, failure, diagnosis, files), files, context
        )
        if reason:
            log(files, f"A guard refused an edit for {name}: {reason}")
        return reason

    # What matters most comes last, where a small model still has it in view.
    prompt = sections(
        shelf.overview(failure, levels),
        failure.describe(steps=0, with_page=with_wiki),
        data(f"Diagnosed as {diagnosis.failure_type}", diagnosis.evidence),
        f"Episodes that you may read: {', '.join(e.ref for e in failure.episodes[-3:])}",
        f"The levels that are open: {', '.join(levels)}.",
    )
    question = Question("proposer", instructions(__file__), prompt, Edit, PROPOSER_USD, shelf.read)
    try:
        reply = ask(runner, question, refuse, kept)
    except UnusableReply as error:
        log(files, f"No edit for {name}. {error}")
        return None
    if reply.value.level == "none":
        log(files, f"The proposer ({reply.model}) saw no edit worth making for {name}.")
        return None
    proposal = _proposal(reply.value, failure, diagnosis, files)
    proposal.author = reply.model
    proposal.flags = flags(proposal.added)
    return proposal


def _proposal(edit: Edit, failure: Failure, diagnosis: Diagnosis, files: Files) -> Proposal:
    assert edit.level != "none"
    pattern = failure.pattern
    return Proposal(
        level=edit.level,
        name=edit.rule_name,
        summary=pattern.title,
        changes=edits.changes(edit, failure, files),
        failure_type=diagnosis.failure_type,
        diagnosis=one_line(mask(diagnosis.evidence), 600),
        patterns=[pattern.name],
        episodes=pattern.episodes,
        signatures=pattern.signatures,
        detectors=pattern.detectors,
        example=failure.example,
        model=failure.mistakes[-1].model,
    )
