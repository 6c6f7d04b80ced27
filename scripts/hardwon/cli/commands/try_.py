"""`hardwon try`: put a file that you wrote through the gate."""

from pathlib import Path

import click

from hardwon.cli.consent import budget_option
from hardwon.cli.draft_trial import try_draft
from hardwon.cli.invocation import Invocation, invoked
from hardwon.gate.drafts import read_draft


@click.command("try")
@click.argument("path", type=click.Path(path_type=Path))
@budget_option
@click.option("--afresh", is_flag=True, help="Start again, without the pairs of earlier tries.")
@invoked
def try_(run: Invocation, path: Path, budget: float | None, afresh: bool) -> None:
    """Test a SKILL.md, CLAUDE.md or AGENTS.md of yours against what is in force.

    It replays your tasks with and without the file, and changes nothing. Run it again on the
    same text to carry on where it stopped.

    \b
    Examples:
      hardwon try drafts/run-checks/SKILL.md
      hardwon try CLAUDE.md --budget 3
    """
    try_draft(run, read_draft(run.project, run.folder, path), budget, afresh)
