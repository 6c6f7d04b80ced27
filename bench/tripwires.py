"""Which labelled lessons a tripwire can express, and how often it is right over their history.

.venv/bin/python bench/tripwires.py PROJECT... --labels FOLDER --relay FOLDER --sample FOLDER

Each PROJECT and --labels are as for bench/dry_tasks.py. Each label's sentence stands for an ignored
rule, and gets its tripwire as in a round: from code, or else from the model behind --relay.
Some of its firings, drawn at random, go to NAME.request.md in --sample. Once an independent model
has answered each in NAME.reply.json, a second run prints the shares.
"""

import argparse
import hashlib
import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

from dry_tasks import bare_machine, load  # First: it puts the package on the path.

# isort: split
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import declared
from hardwon.mistakes.survey import read_survey
from hardwon.model.account import Consent
from hardwon.model.runner import Runner
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.tripwire_writer import Wanted, write_tripwire
from hardwon.store.home import Home
from hardwon.text import one_line
from hardwon.traces.call_text import call_line, relative
from lessons import finds
from relay import Relay

SAMPLE = 15
ASSESS = """\
A developer has this rule for their coding agent:

    {rule}

A hook interrupts the agent, once, when it seems to be breaking the rule. Below are moments from
recorded sessions at which it would have done so. The hook was not there, so you also see what
happened next. For each, say whether interrupting was right: the rule applied at that moment, and
the agent was about to break it or had left undone what it asks for.

Reply with one JSON object: {{"moments": [{{"reason": "a few words", "right": true or false}}]}}
"""


def moment(firing, session):
    episode, call = firing.episode, firing.call
    top = episode.worktree
    done = list(takewhile(lambda other: other is not call, episode.calls))
    earlier = [c for e in takewhile(lambda e: e is not episode, session) for c in e.calls]

    def files(calls):
        paths = dict.fromkeys(relative(path, top) for c in calls for path in c.action.written)
        return one_line(", ".join(paths), 1_200) or "none"

    lines = [
        f"Files written in earlier turns: {files(earlier)}",
        f"The user: {one_line(episode.typed, 500)}",
        f"Files written in this turn so far: {files(done)}",
        *(f"Earlier call: {call_line(c, top, 200)}" for c in done[-8:]),
    ]
    if call:
        lines += [f"INTERRUPTED BEFORE: {call_line(call, top, 500)}"]
        short = {name: value for name, value in call.input.items() if len(str(value)) < 40}
        lines += [f"Its short fields: {short}"] if call.tool == "Agent" else []
        lines += [f"Its result ({call.status}): {one_line(call.output[-500:], 500)}"]
    else:
        lines += [f"INTERRUPTED AS IT FINISHED WITH: {one_line(episode.final_reply, 400)}"]
    return "\n".join(
        [*lines, f"The user, next: {one_line(episode.next_prompt, 300) or '(nothing)'}"]
    )


def judged(rule, firings, history, folder):
    """How many of the sample are right and its size, or None while there is no answer."""
    sessions = {session[0].session: session for session in history.sessions}
    drawn = random.Random(0).sample(firings, min(SAMPLE, len(firings)))
    parts = (
        f"## Moment {n}\n{moment(f, sessions[f.episode.session])}" for n, f in enumerate(drawn, 1)
    )
    text = "\n\n".join([ASSESS.format(rule=rule), *parts])
    name = hashlib.sha256(text.encode()).hexdigest()[:12]
    (folder / f"{name}.request.md").write_text(text, encoding="utf-8")
    if not (reply := folder / f"{name}.reply.json").exists():
        return None
    return sum(one["right"] for one in json.loads(reply.read_bytes())["moments"]), len(drawn)


def measure(folder, labels, sample):
    """For each lesson, a line and (firings, right in the sample, its size)."""
    project, entries, _ = load(folder)
    history, groups = History(project), {g.id: g for g in read_survey(project).groups()}
    assert history.sessions  # Read here, and not by each thread.

    def one(lesson):
        found = [groups[entry["id"]].occurrences for entry in entries if finds(entry, lesson)]
        if not found:
            return f"  not found by `mistakes`: {lesson['lesson']}", None
        own = min(found, key=lambda one: len({m.session for m in one} ^ {*lesson["sessions"]}))
        skill = Skill(name="rule", description="", body=lesson["lesson"])
        breaches = Breaches(own, [m.detector for m in own[:2] if m.detector])
        wire = write_tripwire(
            Runner(Home(), project.name), history, Wanted(skill, breaches, own[:2])
        )
        if not wire:
            return f"  no tripwire: {lesson['lesson']}", None
        firings = list(history.firings(skill, wire))
        result = judged(lesson["lesson"], firings, history, sample)
        said = "{} of {} judged right".format(*result) if result else "not judged yet"
        summary = history.backtest(skill, wire, breaches).summary()
        line = f"  {said}: {lesson['lesson']}\n    {json.dumps(declared(wire))}\n    {summary}"
        return line, (len(firings), *(result or (0, 0)))

    with ThreadPoolExecutor(len(labels)) as pool:
        return list(pool.map(one, labels))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("projects", type=Path, nargs="+")
    for name in ("--labels", "--relay", "--sample"):
        parser.add_argument(name, type=Path, metavar="FOLDER", required=True)
    arguments = parser.parse_args()
    arguments.sample.mkdir(parents=True, exist_ok=True)
    counts = []
    for folder in arguments.projects:
        labels = json.loads((arguments.labels / f"{folder.name}.json").read_bytes())["lessons"]
        with Relay(arguments.relay) as relay, bare_machine(relay.url):
            Consent(Home()).give(None)
            Home().change_setting("daily_usd", 100)
            results = measure(folder.resolve(), labels, arguments.sample)
        print(folder.name, *(line for line, _ in results), sep="\n", flush=True)
        counts += [numbers for _, numbers in results]
    wired = list(filter(None, counts))
    print(f"{len(wired)} of {len(counts)} lessons have a tripwire.")
    if wired and all(size for *_, size in wired):
        fired = sum(firings for firings, *_ in wired)
        right = sum(firings * right / size for firings, right, size in wired)
        print(f"Of their {fired} firings, an estimated {right / fired:.0%} are right.")


if __name__ == "__main__":
    main()
