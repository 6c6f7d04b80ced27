"""What `audit --test` found, and what upkeep need not do or say again."""

import re
from typing import Literal, get_args

from pydantic import BaseModel, Field

from hardwon.proposals.impact_log import IMPACT
from hardwon.proposals.trial_record import Verdict
from hardwon.store.files import Files
from hardwon.store.records import read_record

AUDIT_RECORD = "wiki/audit.json"


class AuditRecord(BaseModel):
    version: Literal[1] = 1
    verdicts: dict[str, Verdict] = Field({}, description="Of each rule's last test, by its id.")
    announced_models: list[str] = []
    told_savings: float = 0
    no_tripwire: dict[str, int] = Field(
        {}, description="By rule: how often it had been broken when no tripwire was found for it."
    )


def read_audit_record(files: Files) -> AuditRecord:
    if files.read(AUDIT_RECORD) is not None:
        return read_record(files, AUDIT_RECORD, AuditRecord)
    # An older store has these facts only as headings. Housekeeping stores what is read here.
    page, verdict = files.read(IMPACT) or "", "|".join(get_args(Verdict))
    return AuditRecord(
        verdicts=dict(re.findall(rf"^## \S+ Tried the rule (\S+): ({verdict})$", page, re.M)),
        announced_models=re.findall(r"^## \S+ The working model is now (.+)$", page, re.M),
    )
