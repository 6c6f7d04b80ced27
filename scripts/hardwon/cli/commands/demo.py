"""`hardwon demo`: the whole loop on a sample project."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import confirm, progress, style
from hardwon.errors import Misuse
from hardwon.loop.publish import publish
from hardwon.mistakes.survey import read_survey
from hardwon.model.account import payers
from hardwon.proposals.proposal import Proposal, headline, pending, read_proposals
from hardwon.text import count, one_line

if TYPE_CHECKING:
    from hardwon.demo.sample_project import SampleProject

_PROMPT = "Run the tests and tell me whether they pass."
_ROUNDS = 3


@click.command()
@click.option("--live", is_flag=True, help="Use your own model, at your cost.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Leave the sample project and its store in this new folder.",
)
@invoked
def demo(invocation: Invocation, live: bool, keep: Path | None) -> None:
    """Show the whole loop on a sample project, through real Claude Code and the real hooks.

    It needs no key: the model's replies are scripted. Your projects and store are not touched.

    \b
    Examples:
      hardwon demo
      hardwon demo --live
    """
    from hardwon.demo.sample_project import LIVE_BUDGET_USD, open_sample  # It loads the SDK.

    if keep and keep.exists() and any(keep.iterdir()):
        raise Misuse(f"{keep} is not empty. Give --keep a new folder.")
    settings = invocation.home.settings() if live else None
    if settings:
        who = payers(settings, None)
        invocation.say(f"This demo uses your own model: up to ${LIVE_BUDGET_USD}, paid by {who}.")
        if invocation.can_ask:
            confirm("Go ahead?", abort=True)
    else:
        invocation.say(
            "Claude Code, the hooks and the replays in this demo are real.\n"
            "The model's replies are scripted, and its costs are make-believe: nothing is spent."
        )
    with (
        tempfile.TemporaryDirectory(prefix="hardwon-demo-", ignore_cleanup_errors=True) as scratch,
        open_sample((keep or Path(scratch)).resolve(), settings) as sample,
    ):
        facts = _play(invocation, sample)
    spent = sample.runner.spent_usd if live else 0
    ending = f"Spent ${spent:.2f}. " if live else ""
    invocation.answer(
        facts | {"scripted": not live, "cost_usd": spent},
        f"\n{ending}To use it on your own work: `hardwon install` (from a checkout, "
        "`scripts/run install`).",
    )


def _play(invocation: Invocation, sample: SampleProject) -> dict[str, Any]:
    def heading(text: str) -> None:
        invocation.say("\n" + style(text, "blue", bold=True))

    samples = sample.load_samples()
    heading("1. You work as usual, and hooks record it")
    before = _session(invocation, sample)

    heading(f"2. Code finds what recurs, here and in {samples} earlier sessions")
    for group in [g for g in read_survey(sample.project).groups() if g.example.failed][:1]:
        mistake = group.example
        invocation.say(f"{count(group.sessions, 'session')}: `{mistake.failed}` fails.")
        invocation.say(f"{one_line(mistake.error)}\nWhat then worked: `{mistake.cure.call}`")

    heading("3. Between sessions, rules are proposed, and tested by replaying your work")
    waiting = _learn(invocation, sample)
    after: list[str] = []
    if waiting:
        heading("4. You decide, with /hardwon:review")
        for proposal in waiting:
            invocation.say(view.screen(sample.project, proposal))
            invocation.say(f"\n> /hardwon:accept {proposal.id}\n")
            sample.session(f"/hardwon:accept {proposal.id}")
        heading("5. The next session gets the rules, and never the wiki")
        after = _session(invocation, sample)
    else:
        invocation.say("No proposal came through this time, so nothing changes for the agent.")
    for proposal in _commands(sample):
        heading("And what you keep typing becomes a command of your own")
        invocation.say(view.screen(sample.project, proposal))
        invocation.say(f"\n> /hardwon:accept {proposal.id}")
        sample.session(f"/hardwon:accept {proposal.id}")
    proposals = [view.as_json(proposal) for proposal in read_proposals(sample.project.files())]
    return {"commands_before": before, "commands_after": after, "proposals": proposals}


def _session(invocation: Invocation, sample: SampleProject) -> list[str]:
    from hardwon.demo.sample_project import commands_of

    invocation.say(f"> {_PROMPT}")
    commands = commands_of(sample.session(_PROMPT))
    invocation.say("\n".join(f"  The agent runs: {one_line(command)}" for command in commands))
    return commands


def _learn(invocation: Invocation, sample: SampleProject) -> list[Proposal]:
    """A few rounds. Returns the lessons that survive the gate."""
    from hardwon.loop.gating import gate_proposals
    from hardwon.loop.round import run_round

    for _ in range(_ROUNDS):
        with progress("Writing a lesson") as update:
            result = run_round(sample.runner, sample.project)
            tested = gate_proposals(
                sample.runner,
                sample.project,
                lambda p: update(0, label=f"Replayed {count(len(p.trial.pairs), 'pair')}"),
                whole=True,
            )
        publish(sample.project)
        if result.prompts_read:
            invocation.say(f"The reader goes through {count(result.prompts_read, 'prompt')}.")
            for group in read_survey(sample.project).groups():
                if group.example.scope:  # The reader found it.
                    invocation.say("\n".join(f'  You said: "{said}"' for said in group.quotes))
                    invocation.say(f"  That is one {group.kind}: {group.signature}")
        for page in result.pages:
            invocation.say(f"The maintainer writes the wiki page {page}.")
        for proposal in tested:
            if result.proposal and proposal.id == result.proposal.id:
                _tell_verdict(invocation, proposal)
        if not result.did_something:
            break
    return pending(sample.project.files())


def _commands(sample: SampleProject) -> list[Proposal]:
    from hardwon.routines.offer import due, propose

    survey = read_survey(sample.project)
    with progress("Writing a command"):
        written = (
            propose(sample.runner, sample.project, survey, one)
            for one in due(sample.project, survey)[:1]
        )
        return list(filter(None, written))


def _tell_verdict(invocation: Invocation, proposal: Proposal) -> None:
    trial = proposal.trial
    invocation.say(f"The proposer suggests {proposal.id}, a {headline(proposal)}.")
    score = f"won {trial.wins} and lost {trial.losses} of {count(len(trial.pairs), 'pair')}"
    invocation.say(f"  {view.verdict_words(proposal)}: {score if trial.pairs else trial.reason}")
    if proposal.status != "pending":
        invocation.say("  It is rejected, and remembered in skill-impact.md.")
