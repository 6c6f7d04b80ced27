"""The spending ledger, shared by all projects. Money is reserved before a call and settled after.

A reservation that is never settled, because its process was killed, counts in full.
"""

import math
import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Literal

import orjson
from filelock import FileLock

from hardwon.disk import jsonl
from hardwon.disk.locations import read_line, replace_file
from hardwon.errors import CannotSpend
from hardwon.model.sign_in import has_own_endpoint
from hardwon.store.home import Home
from hardwon.store.settings import Role, Settings

CARRY_OVER_DAYS = 7
_FIELDS: list[tuple[str, Any]] = [("v", int), ("tokens", int), ("at", float), ("usd", float)]
_FIELDS += [(name, str) for name in ("kind", "id", "role", "project")]


@dataclass(frozen=True, kw_only=True)
class LedgerEntry:
    """A line of the ledger. A settlement replaces the reservation with the same id."""

    v: Literal[1] = 1
    kind: Literal["allowance", "reserved", "settled"]
    id: str = ""
    at: float
    usd: float
    tokens: int = 0
    role: str = ""
    project: str = ""

    @property
    def day(self) -> date:
        return date.fromtimestamp(self.at)

    @classmethod
    def parse(cls, line: bytes) -> "LedgerEntry | None":
        """By hand, since `status` reads the ledger and pydantic would double its time."""
        try:
            stored = orjson.loads(line)
            entry = cls(**{name: kind(stored[name]) for name, kind in _FIELDS if name in stored})
            is_sane = entry.day and math.isfinite(entry.usd)
        except (ValueError, TypeError, OverflowError, OSError):
            return None
        is_known = entry.v == 1 and entry.kind in ("allowance", "reserved", "settled")
        return entry if is_sane and is_known else None


@dataclass(frozen=True)
class Balance:
    spent_today_usd: float
    tokens_today: int
    available_usd: float


class Ledger:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = FileLock(home.path / "spending.lock")
        # A second copy of today's total, so that a ledger which is emptied grants no fresh day.
        self._today = home.path / "spending-today"

    def entries(self) -> list[LedgerEntry]:
        path = self._home.ledger
        latest: dict[str | int, LedgerEntry] = {}
        for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else []):
            # A torn line is left out: no call followed it, or its reservation still counts.
            if entry := LedgerEntry.parse(line):
                latest[entry.id or number] = entry
        return list(latest.values())

    def balance(self) -> Balance:
        entries = self.entries()
        return balance(entries + self._lost(entries), _daily(self._home.settings()), date.today())

    def note_allowance(self) -> None:
        """Record today's daily amount, so that carry-over uses the amount each day really had."""
        daily = _daily(self._home.settings())
        with self._lock:
            amounts = [entry.usd for entry in self.entries() if entry.kind == "allowance"]
            if daily != (amounts[-1] if amounts else 0):
                self._add(LedgerEntry(kind="allowance", at=time.time(), usd=daily))

    def reserve(
        self, role: Role, project: str, *amounts: float, keep: float = 0
    ) -> list[LedgerEntry]:
        """Set aside all of `amounts`, one for each run, or none. They must leave `keep` over."""
        settings = self._home.settings()
        if not settings.learn:
            raise CannotSpend(
                "Learning is off, so no model is called. `hardwon config learn true` turns it on."
            )
        if settings.role(role).free:
            if not has_own_endpoint(settings.role(role)):
                raise CannotSpend(
                    f"`{role}.free` is on, but its calls would go to your usual, paid endpoint. "
                    f"Set `{role}.base_url`, or turn `{role}.free` off."
                )
            amounts = (0,) * len(amounts)
        with self._lock:
            self.note_allowance()
            available = self.balance().available_usd
            if sum(amounts) > max(available - keep, 0) + 1e-9:
                in_reach = sum(amounts) + keep <= CARRY_OVER_DAYS * settings.daily_usd
                fix = "Wait for tomorrow's allowance, or raise" if in_reach else "Raise"
                kept = f" (${min(keep, available):.2f} of it kept for new lessons)" if keep else ""
                raise CannotSpend(
                    f"The budget has ${available:.2f} left{kept}, and the next step may cost "
                    f"${sum(amounts):.2f}. {fix} `daily_usd`."
                )
            held = LedgerEntry(kind="reserved", at=time.time(), usd=0, role=role, project=project)
            entries = [replace(held, id=os.urandom(16).hex(), usd=usd) for usd in amounts]
            self._add(*entries)
        return entries

    def settle(self, reserved: LedgerEntry, usd: float, tokens: int = 0) -> None:
        self._add(replace(reserved, kind="settled", usd=usd, tokens=tokens))

    def _add(self, *entries: LedgerEntry) -> None:
        with self._lock:
            known = self.entries()
            new = [*self._lost(known), *entries]
            jsonl.append(str(self._home.ledger), b"".join(orjson.dumps(e) + b"\n" for e in new))
            replaced = {entry.id for entry in new if entry.id}
            total = _spent_today([*(e for e in known if e.id not in replaced), *new])
            replace_file(str(self._today), f"{date.today()} {total}".encode())
            for path in (self._home.ledger, self._today):  # Before the call that they pay for.
                with path.open("rb") as file:
                    os.fsync(file.fileno())

    def _lost(self, entries: list[LedgerEntry]) -> list[LedgerEntry]:
        """What was spent today and is no longer in the ledger."""
        day, _, total = read_line(str(self._today)).partition(" ")
        with suppress(ValueError):
            missing = float(total) - _spent_today(entries)
            if day == str(date.today()) and 1e-9 < missing < math.inf:
                return [LedgerEntry(kind="settled", at=time.time(), usd=missing)]
        return []


def _spent_today(entries: list[LedgerEntry]) -> float:
    return sum(e.usd for e in entries if e.kind != "allowance" and e.day >= date.today())


def balance(entries: list[LedgerEntry], daily_usd: float, today: date) -> Balance:
    amounts = {entry.day: entry.usd for entry in entries if entry.kind == "allowance"}
    amounts[today] = daily_usd
    spent: dict[date, float] = defaultdict(float)
    for entry in entries:
        if entry.kind != "allowance":
            spent[min(entry.day, today)] += entry.usd

    left = amount = 0.0
    day = min(amounts)
    while day <= today:
        amount = amounts.get(day, amount)
        # A debt, left by an overshoot or by a lowered budget, costs one day at most.
        left = min(max(left, -amount) + amount, CARRY_OVER_DAYS * amount) - spent[day]
        day += timedelta(days=1)
    tokens = sum(entry.tokens for entry in entries if entry.day == today)
    return Balance(spent[today], tokens, max(left, 0))


def _daily(settings: Settings) -> float:
    return settings.daily_usd if settings.learn else 0
