"""What `audit --test` found, and what upkeep need not do or say again."""

from typing import Literal

from pydantic import BaseModel, Field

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
    return read_record(files, AUDIT_RECORD, AuditRecord)
