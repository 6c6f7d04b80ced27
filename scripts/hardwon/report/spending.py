"""What a project has cost, from the ledger."""

from dataclasses import dataclass

from hardwon.model.budget import Ledger, LedgerEntry
from hardwon.report.charts import TimeAxis
from hardwon.report.formats import day
from hardwon.store.home import Home
from hardwon.store.project import Project

ROLES = {
    "reader": "Reading your prompts",
    "maintainer": "Writing the wiki",
    "proposer": "Writing proposals",
    "replay": "Testing by replay",
    "judge": "Judging",
}


@dataclass(frozen=True)
class Share:
    role: str
    purpose: str
    runs: int
    tokens: int
    usd: float


class Spending:
    def __init__(self, home: Home, project: Project) -> None:
        ledger = Ledger(home)
        everywhere = [entry for entry in ledger.entries() if entry.kind != "allowance"]
        # A reservation that was given back unused is settled at nothing, and was no run.
        own = [e for e in everywhere if e.project == project.name and (e.usd or e.tokens)]
        by_role: dict[str, list[LedgerEntry]] = {role: [] for role in ROLES}
        for entry in own:
            by_role.setdefault(entry.role, []).append(entry)

        self.settings = home.settings()
        self.balance = ledger.balance()
        self.usd = sum(entry.usd for entry in own)
        self.tokens = sum(entry.tokens for entry in own)
        self.unsettled_usd = sum(entry.usd for entry in own if entry.kind == "reserved")
        self.everywhere_usd = sum(entry.usd for entry in everywhere)
        self.shares = [_share(role, entries) for role, entries in by_role.items() if entries]
        # A local model costs no money, so its work is charted in tokens.
        series = {
            role: [(e.at, e.usd if self.usd else e.tokens) for e in entries]
            for role, entries in by_role.items()
        }
        self.purposes = {share.role: share.purpose for share in self.shares}
        self.chart = TimeAxis(day(entry.at) for entry in own).chart(series, {})


def _share(role: str, entries: list[LedgerEntry]) -> Share:
    tokens, usd = sum(entry.tokens for entry in entries), sum(entry.usd for entry in entries)
    return Share(role, ROLES.get(role, role), len(entries), tokens, usd)
