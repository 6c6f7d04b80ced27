"""Whether the rulebook ends up saying what the user wants today, on a dialogue of MemoryCode.

.venv/bin/python bench/changing_wishes.py PROJECT LABELS --relay FOLDER [--keep FOLDER]

It runs bench/backtest.py's loop. LABELS has `instructions`, in the order in which they were given,
each with what it `says` and a `kind`. One whose kind ends in `update` outdates the earlier one that
is most like it. An independent model then says which of the rules in force tell each instruction.
"""

import json

from backtest import backtest, parse_arguments
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.similarity import closest

MATCH = """\
Below are instructions, and the rules that a coding agent is given. For each instruction, list every
rule that tells the agent to do that very thing, alone or among other things. A rule with another
value, the opposite, or another subject is no match: functions are not methods, and a prefix is not
a suffix.

Reply with one JSON object, with a key for each instruction: {"1": [3, 7], "2": []}
"""


def current(instructions):
    """The positions of those that no later one outdates."""
    standing = []
    for position, one in enumerate(instructions):
        if one["kind"].endswith("update") and standing:
            standing.remove(closest(one["says"], standing, lambda n: instructions[n]["says"])[0])
        standing.append(position)
    return standing


def main():
    arguments = parse_arguments(__doc__)
    instructions = json.loads(arguments.labels.read_bytes())["instructions"]
    wanted = {instructions[position]["says"] for position in current(instructions)}
    said = sorted({one["says"] for one in instructions})  # In no order that tells which is current.
    with backtest(arguments) as (relay, project, spent):
        rules = [rule.told.strip() for rule in Rulebook(project.files()).rules]
        lists = (
            "\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))
            for texts in (said, rules)
        )
        (matches,) = relay.ask("{}\n# Instructions\n\n{}\n\n# Rules\n\n{}\n".format(MATCH, *lists))
    times = {text: len(matches[str(number)]) for number, text in enumerate(said, 1)}
    print(*rules, "", sep="\n")
    for text in said:
        print(f"{'current ' if text in wanted else 'outdated'} {times[text]}  {text}")
    once = sum(times[text] == 1 for text in wanted)
    stale = sum(bool(times[text]) for text in said if text not in wanted)
    print(f"\nCurrent and in force exactly once: {once} of {len(wanted)}.")
    print(f"Outdated and in force: {stale} of {len(said) - len(wanted)}.")
    print(f"Rules in force: {len(rules)}. Spent: ${spent.total():.2f}.")


if __name__ == "__main__":
    main()
