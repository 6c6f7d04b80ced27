"""What forgotten sessions left in tasks, proposals and the records of replays."""

import uuid
from collections.abc import Collection

from hardwon.actions.shell import has_word
from hardwon.memory.skills import read_purpose
from hardwon.proposals import impact_log
from hardwon.proposals.proposal import Proposal, read_proposals, remove, save
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.tasks.task import Examined, examined_path, read_tasks, remove_task, remove_tasks
from hardwon.wiki.pages import LOGS, read_patterns

ERASED = "Erased with a forgotten session."


def session_of(ref: str) -> str:
    return ref.partition("/")[0]


def cites(proposal: Proposal, gone: set[str]) -> bool:
    return any(session_of(ref) in gone for ref in proposal.episodes)


def erase(project: Project, files: Files, gone: set[str], undetected: set[str]) -> None:
    """Dry tasks of the mistakes `undetected` hold an erased page's words, and are made again."""
    tasks = remove_tasks(project, files, gone)
    for task in read_tasks(files):
        if task.moment and undetected.intersection(task.mistakes):
            examined = read_record(files, examined_path(task.session), Examined)
            examined.findings.pop(task.name, None)
            write_record(files, examined_path(task.session), examined)
            remove_task(project, files, task.name)
            tasks.append(task.name)
    _erase_replays(files, gone, tasks)
    citing = [proposal for proposal in read_proposals(files) if cites(proposal, gone)]
    drop_from_impact_log(files, {proposal.id for proposal in citing})
    detectors = [detector for page in read_patterns(files) for detector in page.detectors]
    for proposal in citing:
        if proposal.status == "accepted":
            proposal.episodes = [ref for ref in proposal.episodes if session_of(ref) not in gone]
            proposal.detectors = [d for d in proposal.detectors if d in detectors]
            keep_only_the_rule(files, proposal)
        else:
            remove(files, proposal)


def keep_only_the_rule(files: Files, proposal: Proposal) -> None:
    """Save it without the words that led to it. Its entries must have left the impact log."""
    proposal.summary, proposal.diagnosis, proposal.example = ERASED, "", None
    proposal.signatures, proposal.checks = [], []
    proposal.trial.pairs = [pair.without_words() for pair in proposal.trial.pairs]
    if not proposal.episodes:
        proposal.patterns, proposal.mistakes = [], []
        proposal.trial.finished = True
    save(files, proposal)
    impact_log.note_proposal(files, proposal, proposal.status, with_diff=True)
    # A rule that has had several names has a PURPOSE.md under each.
    for path in (path for path in files.under("skills") if path.endswith("/PURPOSE.md")):
        purpose = read_purpose(files, name := path.split("/")[1])
        if name == proposal.name or proposal.id in purpose.proposals:
            purpose.why = ERASED
            files.write(path, purpose.render())


def drop_from_log(files: Files, names: Collection[str]) -> None:
    if text := files.read(LOGS):
        kept = (line for line in text.split("\n") if not any(has_word(line, n) for n in names))
        files.write(LOGS, "\n".join(kept))


def drop_from_impact_log(files: Files, ids: set[str]) -> None:
    kept = (entry for entry in impact_log.entries(files) if impact_log.id_of(entry) not in ids)
    files.write(impact_log.IMPACT, "".join(kept) or None)


def _erase_replays(files: Files, gone: set[str], tasks: list[str]) -> None:
    """The scores stay. What the agent did goes, and so does what was said of these tasks."""
    proposals = read_proposals(files)
    pairs = [pair for proposal in proposals for pair in proposal.trial.pairs]
    names = {*tasks, *(pair.task for pair in pairs if pair.session in gone)}
    # Each keeps a name of its own, since a verdict counts by task.
    aliases = {name: f"forgotten-{uuid.uuid4().hex[:8]}" for name in names}

    def without_them(text: str) -> str:
        lines = text.split("\n")
        for number, line in enumerate(lines):
            if starts := [line.index(name) for name in names if name in line]:
                lines[number] = f"{line[: min(starts)].rpartition('. ')[0]}. {ERASED}".lstrip(". ")
        return "\n".join(lines)

    for pair in pairs:
        if pair.session in gone:
            pair.task, pair.session = aliases[pair.task], "forgotten"
            pair.asked = ""
        if pair.session == "forgotten" or pair.task in names:
            pair.passes_if = ""
            for run in (pair.before, pair.after):
                run.steps, run.why = [], ""
    for proposal in proposals:
        proposal.trial.reason = without_them(proposal.trial.reason)
        for backtest in proposal.backtests:
            backtest.others = {id: call for id, call in backtest.others.items() if id not in gone}
            for stopped in (one for one in backtest.stopped if one.session in gone):
                stopped.command, stopped.example, stopped.session = "a call", ERASED, ""
        save(files, proposal)
    files.write(impact_log.IMPACT, without_them(files.read(impact_log.IMPACT) or "") or None)
