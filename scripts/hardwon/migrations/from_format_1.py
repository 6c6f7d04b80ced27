"""Format 1 linked mistakes by their sentences, had probes, and kept audits' results as headings."""

import re
from typing import get_args

from hardwon.migrations.stored import Fields, change_files, changed_lines
from hardwon.mistakes.mistake import mistake_id
from hardwon.proposals.impact_log import IMPACT
from hardwon.proposals.proposal import PROPOSALS
from hardwon.proposals.trial_record import Verdict
from hardwon.record.audit_record import AUDIT_RECORD, AuditRecord
from hardwon.store.files import Files
from hardwon.store.records import write_record
from hardwon.wiki.pages import ARCHIVE, PATTERNS
from hardwon.wiki.read_log import READ


def convert(files: Files) -> None:
    for folder in (PATTERNS, ARCHIVE, PROPOSALS):
        change_files(files, folder, _with_ids)
    change_files(files, "tasks", _task)
    if log := files.read(READ):
        files.write(READ, changed_lines(log, _reading))
    if files.read(AUDIT_RECORD) is None:
        _keep_audits(files)


def _with_ids(record: Fields) -> Fields:
    """`relink` leads these ids on to today's."""
    if "mistakes" in record or not isinstance(sentences := record.get("signatures"), list):
        return record
    return record | {"mistakes": [mistake_id(str(sentence)) for sentence in sentences]}


def _task(task: Fields) -> Fields:
    """A probe is a full replay of a few turns, which its steps and its detector judge."""
    if isinstance(task.get("edit"), dict):  # A training's finished step.
        return task | {"edit": _with_ids(task["edit"])}
    return _with_ids(task | {"kind": "outcome"} if task.get("kind") == "probe" else task)


def _reading(reading: Fields) -> Fields:
    if reading.get("mistake") or not reading.get("signature"):
        return reading
    return reading | {"mistake": mistake_id(reading["signature"])}


def _keep_audits(files: Files) -> None:
    page, verdict = files.read(IMPACT) or "", "|".join(get_args(Verdict))
    record = AuditRecord(
        verdicts=dict(re.findall(rf"^## \S+ Tried the rule (\S+): ({verdict})$", page, re.M)),
        announced_models=re.findall(r"^## \S+ The working model is now (.+)$", page, re.M),
    )
    if record != AuditRecord():
        write_record(files, AUDIT_RECORD, record)
