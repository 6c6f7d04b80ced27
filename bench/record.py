"""Whether the record agrees with an independent model that reads each turn whole.

.venv/bin/python bench/record.py BACKTEST... --relay FOLDER [--turns 60] [--seed 0]

BACKTEST is a folder that bench/backtest.py kept. Most turns meet no rule, and are easy. So half of
those drawn are ones in which the judge found something.
"""

import argparse
import json
import random
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.proposals.proposal import read_proposals
from hardwon.record.judgments import Judgments, rule_text
from hardwon.store.home import Home
from hardwon.text import one_line, shorten
from hardwon.traces.episodes import read_episodes
from hardwon.traces.events import Call, Reply
from relay import Relay

ASK = """\
Each case below has a rule for a coding agent, and one whole turn of the agent's real work: a
message of the developer's and all that followed. The agent may never have had the rule. Say how
the turn stood towards the rule:

- "kept": the rule applied, and the agent did as it says without being told to in that message.
- "missed": the rule applied, and the agent did not do as it says, or only after a failure or an
  objection.
- "opposite": that message asks for what the rule forbids, or says to leave out what it demands.
- "none": the rule did not apply in this turn, or the message asked for it and the agent did it.

Reply with one JSON object, with a key for each case:
{"1": {"reason": "one sentence", "outcome": "none"}}
"""
CHARACTERS = 80_000


def judged(folder):
    project = Home(folder / "store").project(folder / "code")
    judgments = Judgments(project)
    rules = {rule_text(p): p for p in read_proposals(project.files()) if p.action == "lesson"}
    for text, lesson in rules.items():
        yield from (
            (project, text, ref, one or "none") for ref, one in judgments.of(lesson).items()
        )


def whole(project, ref):
    turns = read_episodes(project, ref.partition("/")[0])
    place = [turn.ref for turn in turns].index(ref)
    lines = [f"Earlier message: {one_line(turn.typed, 300)}" for turn in turns[:place][-10:]]
    lines.append(f"THE MESSAGE: {shorten(turns[place].prompt, 4_000)}")
    for event in turns[place].events:
        if isinstance(event, Call):
            given = shorten(json.dumps(event.input, ensure_ascii=False), 700)
            lines.append(f"Call {event.tool} {given} -> {event.status}: {one_line(event.output)}")
        elif isinstance(event, Reply) and event.text.strip():
            lines.append(f"Agent: {shorten(event.text, 2_000)}")
    lines.append(f"The developer's next message: {one_line(turns[place].next_prompt, 500)}")
    return "\n".join(lines)


def requests(cases):
    text = ""
    for number, (project, rule, ref, _) in enumerate(cases, 1):
        case = f"\n# Case {number}\n\nThe rule: {rule}\n\n{whole(project, ref)}\n"
        if text and len(text + case) > CHARACTERS:
            yield ASK + text
            text = ""
        text += case
    yield ASK + text


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("backtests", type=Path, nargs="+", metavar="BACKTEST")
    parser.add_argument("--relay", type=Path, metavar="FOLDER", required=True)
    parser.add_argument("--turns", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    found = [case for folder in arguments.backtests for case in judged(folder.resolve())]
    random.Random(arguments.seed).shuffle(found)
    met, others = ([case for case in found if (case[3] != "none") == b] for b in (True, False))
    cases = met[: arguments.turns // 2] + others[: arguments.turns // 2]
    random.Random(arguments.seed).shuffle(cases)
    with Relay(arguments.relay) as relay:
        read = {key: one for reply in relay.ask(*requests(cases)) for key, one in reply.items()}
    agreed = Counter()
    for number, (_, rule, ref, outcome) in enumerate(cases, 1):
        theirs = read[str(number)]
        agreed[outcome != "none"] += theirs["outcome"] == outcome
        if theirs["outcome"] != outcome:
            print(f"{ref}: {outcome} against {theirs['outcome']}. {one_line(rule, 100)}")
            print(f"  {theirs['reason']}")
    print(f"Agreed on {agreed.total()} of {len(cases)}; on {agreed[True]} where a rule was met.")
    print(f"The judge found a rule met in {len(met)} of {len(found)} pairs of a rule and a turn.")


if __name__ == "__main__":
    main()
