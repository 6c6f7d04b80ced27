"""When a project's known routines would have been offered, and whether the commands then serve.

.venv/bin/python bench/routines.py PROJECT LABELS --relay FOLDER [--keep FOLDER]

It is bench/backtest.py with only the reader and the step that writes commands. LABELS has
`routines`, each with a `routine` and the ids of its `sessions`. An independent model matches the
commands to them, and judges each command on the first times that came after it was written.
"""

import json
import sys
from pathlib import Path

import backtest  # Before Hardwon, which must see its clock.

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.loop.learn import Learning
from hardwon.loop.round import run_round
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import headline, read_proposals
from hardwon.routines.occurrences import described, occurrences_in
from hardwon.routines.uses import proposals_for

LATER = 3
MATCH = """\
Below are jobs that a developer kept asking a coding agent for, and slash commands that a tool
proposed. For each job, list the commands that are for that job. One on a related job is no match.

Reply with one JSON object, with a key for each job: {"1": ["p3"], "2": []}
"""
JUDGE = """\
A tool wrote the slash command below from a developer's earlier sessions with a coding agent. After
it come later times at which they asked for that job in their own words, with what the agent did.

For each time, suppose that they had typed the command, with a short argument if they liked, and
that the agent had followed it. Would that have done all that they asked of this job there, and
nothing that they would object to? A different task in the same message is not part of the job.

Reply with one JSON object, with a key for each: {"1": {"reason": "one sentence", "serves": true}}
"""


def listen(run):
    run_round(run.runner, run.project, ask_again=False, listen_only=True)


def later_times(project, routine, proposal):
    """The first in each of the next sessions."""
    seen = {ref.partition("/")[0] for ref in proposal.episodes}
    later = [m for m in routine.occurrences if m.at > proposal.created and m.session not in seen]
    refs = [one.message for one in later]
    each = (occurrences_in(project, id, refs) for id in dict.fromkeys(m.session for m in later))
    return [own[0] for own in each if own][:LATER]


def timing(relay, commands, labelled, starts):
    jobs = "\n".join(f"{number}. {one['routine']}" for number, one in enumerate(labelled, 1))
    texts = "\n\n".join(f"## {command.id}\n\n{command.added}" for command in commands)
    [matches] = relay.ask(f"{MATCH}\n# Jobs\n\n{jobs}\n\n# Commands\n\n{texts}\n")
    yield "| Routine | Sessions | Offered after |\n|---|---|---|"
    early = []
    for number, one in enumerate(labelled, 1):
        offered = [command.created for command in commands if command.id in matches[str(number)]]
        times = [starts[session] for session in one["sessions"] if session in starts]
        after = sum(time < min(offered) for time in times) if offered else None
        yield f"| {one['routine']} | {len(times)} | {'never' if after is None else after} |"
        early += [after is not None and after <= 4] if len(times) >= 5 else []
    yield f"\nOffered by the fourth time: {sum(early)} of {len(early)} routines with five sessions."


def quality(relay, project, commands):
    asked = {}
    for routine in read_survey(project).routines():
        for command in proposals_for(routine, commands):
            if times := later_times(project, routine, command):
                later = described(times, routine.signature)
                asked[command.id] = f"{JUDGE}\n# Command\n\n{command.added}\n\n# Times\n\n{later}\n"
    judged = dict(zip(asked, relay.ask(*asked.values()), strict=True))
    for command in commands:
        yield f"\n{command.id} {headline(command)}. {command.trial.reason}\n{command.added}"
        for verdict in judged.get(command.id, {}).values():
            yield f"  {'Serves' if verdict['serves'] else 'FAILS'}: {verdict['reason']}"
    first = [times["1"]["serves"] for times in judged.values()]
    every = [verdict["serves"] for times in judged.values() for verdict in times.values()]
    yield f"\nOf {len(commands)} commands, {len(first)} had a later time."
    yield f"{sum(first)} served the next one. Of all {len(every)} times, {sum(every)} were served."


def main():
    arguments = backtest.parse_arguments(__doc__)
    labelled = json.loads(arguments.labels.read_bytes()).get("routines", [])
    starts = {Path(one.name).stem: one.times[0] for one in arguments.transcripts}
    with backtest.backtest(arguments, (listen, Learning.write_commands)) as (relay, project, spent):
        commands = [p for p in read_proposals(project.files()) if p.action == "routine"]
        print(*timing(relay, commands, labelled, starts) if labelled else (), sep="\n")
        print(*quality(relay, project, commands), sep="\n")
        print("Spent:", ", ".join(f"{role} ${usd:.2f}" for role, usd in spent.items()))


if __name__ == "__main__":
    main()
