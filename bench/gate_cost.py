"""What a dry pair costs, reckoned from the requests that real Claude Code sends for real tasks.

.venv/bin/python bench/gate_cost.py PROJECT...

PROJECT is as for bench/dry_tasks.py. For each of its ten costliest mistakes with tasks, a pair is
run on up to three of them, with a new rule of 600 characters in one arm. The model is scripted: it
looks at something, and then does what was recorded, wrong without the rule and right with it.

A token is four bytes. Prices are Opus 5.6's with the 5-minute cache, which is empty for each
mistake's first pair. Each reply is as long as the project's recorded replies are on average.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from dry_tasks import bare_machine, load
from hardwon.gate.experiment import Experiment
from hardwon.gate.pairs import Pairs
from hardwon.mistakes.survey import read_survey
from hardwon.model.account import Consent
from hardwon.model.prices import Prices
from hardwon.model.runner import Runner
from hardwon.model.scripted import ScriptedModel, call, say
from hardwon.store.home import Home
from hardwon.tasks.task import read_tasks
from hardwon.traces.events import Call, Reply
from hardwon.traces.raw_files import sessions
from hardwon.traces.trace import read_trace

MODEL = "claude-opus-5-6"
PRICE = Prices(cache_write=5, cache_read=0.2, output=20)
RULE = "- " + "Keep to this rule. " * 32
PAIRS = 3


def blocks(body):
    """A request in the order that the cache sees it, each part with whether it ends an entry."""
    parts = [*body["tools"], *body["system"]]
    for message in body["messages"]:
        content = message["content"]
        parts += [say(content)] if isinstance(content, str) else content
    for part in parts:
        if not str(part.get("text")).startswith("x-anthropic-billing-header"):
            plain = {name: value for name, value in part.items() if name != "cache_control"}
            yield json.dumps(plain, ensure_ascii=False), "cache_control" in part


def input_usd(body, cached):
    """All that is not read from `cached` is written to it."""
    prefix, size, read = 0, 0, 0
    entries = []
    for text, ends_entry in blocks(body):
        prefix, size = hash((prefix, text)), size + len(text.encode(errors="replace")) / 4
        read = size if prefix in cached else read
        entries += [prefix] * ends_entry
    cached.update(entries)
    return (read * PRICE.cache_read + (size - read) * PRICE.cache_write) / 1e6


def reply_tokens(project):
    """Transcripts often hold a message's usage from before it was finished."""
    reported, written, replies = 0, 0, 0
    for event in (e for id in sessions(project) for e in read_trace(project, id).events):
        if isinstance(event, Reply):
            reported, replies = reported + event.usage.output, replies + 1
            written += len(event.text + event.thinking)
        elif isinstance(event, Call):
            written += len(json.dumps(event.input, ensure_ascii=False))
    return max(reported, written / 4) / replies


def recorded_agent(moment):
    turns = {False: 0, True: 0}

    def script(request):
        has_rule = RULE.strip() in request.text
        recorded = moment.right if has_rule else moment.wrong
        plan = [call("Bash", command="git status"), *(call(c.tool, **c.input) for c in recorded)]
        turns[has_rule] += 1
        return plan[turns[has_rule] - 1] if turns[has_rule] <= len(plan) else say("Done.")

    return script


def measure(project, model):
    """The dollars of each pair, by mistake."""
    after = project.files()
    after.write("agents/generalist.md", RULE)
    experiment = Experiment(project.files(), after, rules=["generalist"], model=MODEL)
    pairs, output = Pairs(Runner(Home(), project.name), project, experiment), reply_tokens(project)
    tasks = [task for task in read_tasks(project.files()) if task.moment]
    by_group = (
        [t for t in tasks if {*g.ids} & {*t.mistakes}] for g in read_survey(project).groups()
    )
    trials = []
    for own in [own for own in by_group if own][:10]:
        cached, usd = set(), []
        for task in own[:PAIRS]:
            task.moment.judged = False  # A ruling costs a small fraction of a cent.
            model.script, model.requests[:] = recorded_agent(task.moment), []
            pairs.run(task, [])
            each = (input_usd(r.body, cached) + output * PRICE.output / 1e6 for r in model.requests)
            usd.append(sum(each))
        trials.append(usd)
    return trials


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("projects", type=Path, nargs="+")
    folders = [folder.resolve() for folder in parser.parse_args().projects]
    print("| Project | Pairs | First pair | Later pairs | Dearest later pair | Ten pairs |")
    print("|---" * 6 + "|")
    with ScriptedModel() as model, bare_machine(model.url):
        Consent(Home()).give(None)
        Home().change_setting("daily_usd", 1000)
        for folder in folders:
            trials = measure(load(folder)[0], model)
            first, later = mean(t[0] for t in trials), [usd for t in trials for usd in t[1:]]
            cells = (
                f"${usd:.2f}" for usd in (first, mean(later), max(later), first + 9 * mean(later))
            )
            print(f"| {folder.name} | {sum(map(len, trials))} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
