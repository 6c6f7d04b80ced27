"""What a first `checked` and a `better` cost, against the default budget. No model is called.

    python bench/gate_cost.py TRANSCRIPTS

From the transcripts: the model, what a turn adds and writes, and characters per token. From the
bundled Claude Code, against a scripted endpoint: the size of a real probe's first request, and
prices. Assumed: every probe uses all its turns, and every run starts with a cold cache. The
transcripts do not say how large the project's own instructions are, so a second row takes the
sessions' whole first request, with all its tools, as a bound.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.base import snapshots
from hardwon.gate import cost
from hardwon.gate.replay import replay
from hardwon.gate.verdict import MAX_PAIRS, SOURCE_PAIRS
from hardwon.model import scripted
from hardwon.model.account import claude_binary
from hardwon.model.budget import CARRY_OVER_DAYS
from hardwon.model.runner import Runner
from hardwon.proposals.diagnosis import DIAGNOSIS_USD
from hardwon.proposals.proposer import PROPOSER_USD
from hardwon.sandbox.workspace import Start
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.settings import Settings
from hardwon.tasks import briefs
from hardwon.tasks.task import PROBE_TURNS
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Call, Reply
from hardwon.traces.importer import import_transcripts
from hardwon.traces.raw_files import sessions
from hardwon.traces.trace import read_trace
from hardwon.wiki.maintainer import MAINTAINER_USD

# Means from verdict_simulation.py, rounded up, with the pairs that `checked` took.
PAIRS_TO_BETTER = {"20% to 90%": 9, "40% to 80%": 14, "the cap": MAX_PAIRS}
# The most that the round which writes the lesson reserves.
WRITING_USD = MAINTAINER_USD + DIAGNOSIS_USD + PROPOSER_USD


class Habits(NamedTuple):
    model: str
    first_request: float
    growth: float
    output: float
    characters_per_token: float
    brief: str


def measure_sessions(project: Project) -> Habits:
    firsts, growth, output, ratios, texts = [], [], [], [], []
    models: Counter[str] = Counter()
    for session in sessions(project):
        trace = read_trace(project, session)
        own = [e for e in trace.events if isinstance(e, Reply | Call) and not e.agent]
        replies = [i for i, e in enumerate(own) if isinstance(e, Reply) and _context(e)]
        firsts += [_context(own[i]) for i in replies[:1]]
        for this, following in pairwise(replies):
            reply, calls = own[this], own[this + 1 : following]
            added = _context(own[following]) - _context(reply)
            if calls and added > 0:
                models[reply.model] += 1
                written = len(reply.text + reply.thinking + json.dumps([c.input for c in calls]))
                growth.append(added)
                output.append((reply.usage.output, written))
                if 4000 < (read := sum(len(call.output) for call in calls)) < 15_000:
                    ratios.append((written + read) / added)
        parts = episodes(trace)
        for number, episode in enumerate(parts):
            texts += [briefs.brief(episode, parts[:number], c, "") for c in episode.calls[-1:]]
    ratio = median(ratios)
    # Transcripts often hold a message's usage from before it was finished.
    written_tokens = mean(max(reported, size / ratio) for reported, size in output)
    brief = sorted(texts, key=len)[len(texts) // 2]
    model = models.most_common(1)[0][0]
    return Habits(model, median(firsts), mean(growth), written_tokens, ratio, brief)


def _context(reply: Any) -> int:
    return reply.usage.input + reply.usage.cache_read + reply.usage.cache_write


def probe_request(home: Home, model: scripted.ScriptedModel, habits: Habits) -> dict[str, Any]:
    folder = home.path.parent / "app"
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    (folder / "main.go").write_text("package main\n")
    project = home.project(folder)
    start = Start(tree=snapshots.take(project.snapshots, folder), worktree=str(folder))
    home.change_setting("learn", True)
    runner = Runner(home, project.name)
    with runner.reserve("replay", 1) as (reserved,):
        given = (runner, reserved, project, start, habits.brief, project.files())
        replay(*given, max_turns=PROBE_TURNS, model=habits.model)
    return {part: model.requests[-1].body[part] for part in ("system", "tools", "messages")}


def reported_prices(model: str, folder: Path) -> cost.Prices:
    """What Claude Code says that a reply cost, when its usage is 100,000 tokens of one kind."""
    stream = scripted.stream

    def price(kind: str) -> float:
        def with_usage(*arguments: Any) -> Iterator[dict[str, Any]]:
            usage = {"input_tokens": 0, "output_tokens": 0, kind: 100_000}
            for event in stream(*arguments):
                for holder in (event, event.get("message", {})):
                    if "usage" in holder:
                        holder["usage"] = usage
                yield event

        with patch.object(scripted, "stream", with_usage):
            command = [claude_binary(), "--print", "--output-format=json", f"--model={model}"]
            done = subprocess.run(command, input=b"Hi", cwd=folder, capture_output=True, check=True)
        return round(10 * json.loads(done.stdout)["total_cost_usd"], 4)

    kinds = ("cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    return cost.Prices(*map(price, kinds))


def report(habits: Habits, probe_tokens: float, prices: dict[str, cost.Prices]) -> None:
    daily = Settings().daily_usd
    print(f"Writing the lesson, included at its full reservation: ${WRITING_USD:.2f}")
    usd = cost.run_usd(cost.prices(habits.model), PROBE_TURNS)
    print(f"To start a pair of probes, the budget must hold ${2 * cost.reservation_usd(usd):.2f}")
    print(f"Budget: ${daily:.2f} a day, ${daily * CARRY_OVER_DAYS:.2f} a week\n")
    heads = [f"`checked` in {n}" for n in (1, SOURCE_PAIRS)]
    heads += [f"`better`, {name} ({n})" for name, n in PAIRS_TO_BETTER.items()]
    print(f"| Model | First request | A pair | {' | '.join(heads)} |\n{'|---' * 8}|")
    for model in dict.fromkeys((habits.model, "opus", "sonnet")):
        for first in (probe_tokens, habits.first_request):
            pair = 2 * cost.run_usd(prices[model], PROBE_TURNS, first, habits.growth, habits.output)
            counts = (1, SOURCE_PAIRS, *PAIRS_TO_BETTER.values())
            cells = [f"${WRITING_USD + n * pair:.2f}" for n in counts]
            print(f"| {model} | {first:,.0f} | ${pair:.2f} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    transcripts = parser.parse_args().transcripts.resolve()
    with tempfile.TemporaryDirectory() as name, scripted.ScriptedModel() as model:
        folder = Path(name)
        environment = scripted.isolated_environment(folder / "home", model.url)
        os.environ.clear()
        os.environ.update(environment)
        home = Home()
        import_transcripts(home, [transcripts], home.project(folder))
        habits = measure_sessions(home.project(folder))
        request = json.dumps(probe_request(home, model, habits), ensure_ascii=False)
        models = (habits.model, "claude-sonnet-4-5", "claude-haiku-4-5", "opus", "sonnet")
        prices = {name: reported_prices(name, folder) for name in models}
    probe_tokens = len(request) / habits.characters_per_token
    print(f"A turn adds {habits.growth:,.0f} tokens and writes {habits.output:,.0f}, on average")
    print(
        f"A probe's first request: {len(request):,} characters, of which {len(habits.brief):,} are "
        f"the median brief; {probe_tokens:,.0f} tokens at {habits.characters_per_token:.2f} each"
    )
    for name, price in prices.items():
        print(f"{name}: {price}; the gate assumes {tuple(cost.prices(name))}")
    report(habits, probe_tokens, prices)


if __name__ == "__main__":
    main()
