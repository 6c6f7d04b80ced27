"""`hardwon try`: put a file that you wrote through the gate."""

import re
from pathlib import Path

import click

from hardwon.cli.command_trial import try_command
from hardwon.cli.consent import budget_option
from hardwon.cli.draft_trial import require_consent, try_draft
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import from_slash_command
from hardwon.gate.drafts import read_draft
from hardwon.proposals.proposal import find_proposal


@click.command("try")
@click.argument("path", type=click.Path(path_type=Path))
@budget_option
@click.option("--afresh", is_flag=True, help="Start again, without the pairs of earlier tries.")
@invoked
def try_(run: Invocation, path: Path, budget: float | None, afresh: bool) -> None:
    """Test a SKILL.md, CLAUDE.md or AGENTS.md of yours against what is in force.

    It replays your tasks with and without the file, and changes nothing. Run it again on the
    same text to carry on where it stopped. With the id of a proposed command for PATH, it shows
    what the agent does when that takes the place of your own words.

    \b
    Examples:
      hardwon try drafts/run-checks/SKILL.md
      hardwon try CLAUDE.md --budget 3
      hardwon try p4
    """
    if re.fullmatch(r"[pP]\d+", str(path)) and not (run.folder / path).exists():
        try_command(run, find_proposal(run.project.files(), str(path)), budget)
        return
    draft = read_draft(run.project, run.folder, path)
    if from_slash_command():
        require_consent(run)
    if not run.continue_in_background(f"Testing {draft.title}", shown_by="wiki skill-impact"):
        try_draft(run, draft, budget, afresh)
