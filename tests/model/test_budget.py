from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta

import pytest

from hardwon.errors import CannotSpend
from hardwon.model.budget import Ledger, LedgerEntry, balance
from hardwon.model.runner import Runner

TODAY = date(2030, 6, 20)


def entry(kind, days_ago, usd):
    at = datetime(2030, 6, 20, 12) - timedelta(days=days_ago)
    return LedgerEntry(kind=kind, at=at.timestamp(), usd=usd)


@pytest.mark.parametrize(
    ("entries", "daily", "available"),
    [
        ([], 2, 2),
        ([entry("allowance", 2, 2), entry("settled", 1, 0.5)], 2, 5.5),
        ([entry("allowance", 30, 2)], 2, 14),
        ([entry("allowance", 3, 2)], 10, 16),  # A raise is not backdated.
        ([entry("allowance", 3, 2)], 0, 0),
        ([entry("allowance", 1, 2), entry("settled", 1, 2.5)], 2, 1.5),
        ([entry("allowance", 9, 2), entry("allowance", 5, 0)], 2, 2),  # Consent was off.
    ],
)
def test_what_is_unspent_carries_over_for_a_week(entries, daily, available):
    assert balance(entries, daily, TODAY).available_usd == available


@pytest.mark.parametrize(
    "line",
    [
        '{"kind":"settled","id":"ID","at":1,"us',
        '{"kind":"settled","id":"ID","at":1}',
        '{"kind":"settled","id":"ID","at":1,"usd":"none"}',
        '{"kind":"settled","id":"ID","at":1,"usd":"nan"}',
        '{"kind":"settled","id":"ID","at":1e300,"usd":0}',
        '{"kind":"other","id":"ID","at":1,"usd":0}',
        '["kind"]',
        "3",
    ],
)
def test_a_damaged_settlement_leaves_its_reservation_standing(world, line):
    world.configure(learn=True)
    (held,) = Ledger(world.home).reserve("replay", "app", 0.5)
    with world.home.ledger.open("a") as file:
        file.write(line.replace("ID", held.id))
    assert Ledger(world.home).balance().available_usd == 1.5


def test_nothing_is_reserved_without_consent_even_for_a_free_model(world):
    world.configure(replay__free=True)
    with pytest.raises(CannotSpend, match="Learning is off"):
        Ledger(world.home).reserve("replay", "app", 0.1)


def test_parallel_projects_cannot_reserve_more_than_there_is(world):
    world.configure(learn=True, daily_usd=1)

    def reserve(number):
        try:
            return Ledger(world.home).reserve("replay", f"project-{number}", 0.3)
        except CannotSpend:
            return []

    with ThreadPoolExecutor(8) as pool:
        held = [entry for entries in pool.map(reserve, range(8)) for entry in entries]
    ledger = Ledger(world.home)
    assert len(held) == 3
    assert ledger.balance().spent_today_usd == pytest.approx(0.9)

    ledger.settle(held[0], 0.05)
    assert ledger.balance().available_usd == pytest.approx(0.35)


def test_free_is_not_believed_of_a_paid_endpoint(world, monkeypatch):
    world.configure(learn=True, daily_usd=0, maintainer__free=True)
    assert "the API account" in world.hardwon("config", "learn", "true").stdout

    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    with pytest.raises(CannotSpend, match="usual, paid endpoint"):
        Ledger(world.home).reserve("maintainer", "app", 0.1)


def test_what_is_kept_back_stops_only_a_replay_and_never_a_free_one(world):
    world.configure(learn=True, daily_usd=2)
    runner = Runner(world.home, "app")
    runner.keep_usd = 1.3

    with runner.reserve("replay", 0.35, 0.35):
        refusal = r"\$1.30 left \(\$1.30 of it kept for new lessons\).*Wait for tomorrow"
        with pytest.raises(CannotSpend, match=refusal), runner.reserve("replay", 0.01):
            pass
        with runner.reserve("proposer", 1.3):
            world.configure(replay__free=True)
            with runner.reserve("replay", 0.5):
                pass
