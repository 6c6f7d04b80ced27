"""What is booked is what was served, on the real binary. Each scripted reply costs the same."""

import signal
import subprocess
import sys
import threading

import pytest

from hardwon.gate.judge import Wording
from hardwon.model.ask import Question, ask
from hardwon.model.budget import Ledger
from hardwon.model.prices import GUESSES, prices
from hardwon.model.runner import Runner
from hardwon.model.scripted import answer, call, say
from support.gate import add_own_tasks, set_up_app, skill
from support.replays import bash, play, put
from support.world import PLUGIN, wait_until

A_REPLY = 0.006  # 1,000 tokens in and 100 out, on the default model.


def test_parallel_subagents_are_booked_and_stopped_at_the_cap(world, monkeypatch):
    put(
        world.repo,
        {".claude/agents/helper.md": "---\nname: helper\ndescription: Helps\n---\nHelp."},
    )
    monkeypatch.setattr("hardwon.model.runner._CAP_SHARE", 3.5 * A_REPLY / 5)
    tasks = [
        call("Agent", description="Part", prompt="PART", subagent_type="helper") for _ in range(10)
    ]
    world.model.script = lambda request: tasks if "Do it." in request.text else say("Done.")

    result = play(world)

    assert result.run.cut_short and len(world.model.requests) <= 5
    served = A_REPLY * len(world.model.requests)
    assert Ledger(world.home).balance().spent_today_usd == pytest.approx(served)


def test_closing_the_terminal_books_what_was_served_and_leaves_no_copy(world):
    set_up_app(world)
    add_own_tasks(world, "a")
    world.configure(learn=True, daily_usd=10)
    put(world.folder, {"draft/SKILL.md": skill("A rule."), "tmp/keep": ""})
    over = threading.Event()
    world.model.script = lambda request: (
        (over.wait(60), say("Late."))[1] if request.results else bash("true")
    )
    command = sys.executable, PLUGIN / "scripts/hardwon/__main__.py", "try", world.folder / "draft"
    env = world.env | {"TMPDIR": str(world.folder / "tmp")}

    # Under nohup the command would inherit an order to ignore the signal, and rightly keep to it.
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=world.repo, env=env, stdin=subprocess.DEVNULL) as process:
        signal.signal(signal.SIGHUP, before)
        wait_until(lambda: len(world.model.requests) == 2)
        process.send_signal(signal.SIGHUP)
    over.set()

    assert A_REPLY <= Ledger(world.home).balance().spent_today_usd < 2 * A_REPLY
    assert list((world.folder / "tmp").glob("hardwon-*")) == []


def test_an_emptied_ledger_grants_no_fresh_day(world):
    world.configure(learn=True)
    ledger = Ledger(world.home)
    ledger.settle(*ledger.reserve("replay", "app", 1.8), 1.5)
    world.home.ledger.write_bytes(b"")
    assert ledger.balance().available_usd == pytest.approx(0.5)

    ledger.settle(*ledger.reserve("replay", "app", 0.4), 0.1)
    assert ledger.balance().available_usd == pytest.approx(0.4)


@pytest.mark.parametrize(("model", "output"), [("opus", 20), ("haiku", 0.5), ("fable", 40)])
def test_prices_are_learned_from_what_a_run_reports(world, model, output):
    world.configure(learn=True, maintainer__model=model)
    world.model.script = lambda request: answer(question="Well?")
    assert prices(world.home, model) in GUESSES.values()

    ask(Runner(world.home, "app"), Question("maintainer", "Ask.", "Go.", Wording, usd=0.3))

    assert prices(world.home, model).output == pytest.approx(output)
