"""`hardwon export`: the skills in force as native files, for a team."""

import os
import subprocess

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import confirm, how_to, style
from hardwon.errors import HardwonError, Misuse
from hardwon.memory import exporting
from hardwon.memory.exporting import ExportPlan, ExportStep
from hardwon.proposals.shared_verdicts import verdicts
from hardwon.text import count

_COLOURS = {"create": "green", "update": "cyan", "remove": "red", "keep": "yellow"}


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--agents-md", is_flag=True, help="Also keep the rules in a block in AGENTS.md.")
@click.option(
    "--agents-skills", is_flag=True, help="Also write to .agents/skills, for other agents."
)
@click.option("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@invoked
def export(
    invocation: Invocation,
    names: tuple[str, ...],
    agents_md: bool,
    agents_skills: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Write the rules in force into the repository, to share through git.

    Short rules go to .claude/rules/, which Claude Code always loads, and other skills to
    .claude/skills/, so teammates need no plugin. It updates the files that it exported earlier,
    removes those of retired rules, and leaves alone any file that a person wrote or edited. Nothing
    from the wiki or your sessions is exported, and no personal rule. With names, only those go.

    \b
    Examples:
      hardwon export --dry-run
      hardwon export --agents-md --agents-skills
    """
    if names and agents_md:
        raise Misuse("The block in AGENTS.md holds every rule. Give names, or --agents-md.")
    options = exporting.Options(agents_md, agents_skills, verdicts(invocation.project), names)
    plan = exporting.plan(invocation.project, invocation.worktree, options)
    if plan.steps:
        invocation.say("\n".join([f"In {plan.worktree}:", *map(_line, plan.steps)]))
    for problem in plan.damaged:
        invocation.say(style(problem, "yellow"))
    if not dry_run and plan.steps:
        asks = plan.changing and invocation.can_ask and not yes
        if asks and not confirm("Go ahead?", default=True):
            raise HardwonError("Nothing was written.")
        exporting.export(invocation.project, plan, options)
    ignored = _ignored_by_git(plan)
    data = {
        "worktree": plan.worktree,
        "dry_run": dry_run,
        "steps": [
            {"name": s.name, "path": s.path, "action": s.action, "note": s.note}
            | {"files": sorted(s.changes)}
            for s in plan.steps
        ],
        "damaged": plan.damaged,
        "ignored_by_git": list(ignored),
    }
    lines = [_outcome(plan, dry_run, bool(ignored))]
    if ignored:
        lines.append(
            style(
                f"git ignores {count(len(ignored), 'file')} of these, which will not be shared. "
                f"Change {' and '.join(dict.fromkeys(ignored.values()))}, or add them with "
                "`git add -f`.",
                "yellow",
            )
        )
    invocation.answer(data, "\n".join(lines))


def _line(step: ExportStep) -> str:
    action = style(f"{step.action:<10}", _COLOURS.get(step.action), dim=step.action == "unchanged")
    notes = [count(len(step.changes), "file")] if len(step.changes) > 1 else []
    note = "; ".join([*notes, *filter(None, [step.note])])
    return f"  {action}{step.path}" + (style(f"  ({note})", dim=True) if note else "")


def _outcome(plan: ExportPlan, dry_run: bool, is_ignored: bool) -> str:
    if not plan.steps:
        return (
            f"No rule is in force, so nothing was written. Accept one from `{how_to('review')}`, "
            f"or bring your own with `{how_to('skills add PATH')}`."
        )
    if not plan.changing:
        return "Nothing to write."
    if dry_run:
        return "This was a dry run: nothing was written."
    if is_ignored or not (plan.worktree / ".git").exists():
        return "Done."
    done = "Done. Commit these changes, and your team gets them with no plugin."
    if any(step.path.startswith(exporting.AGENTS_SKILLS) for step in plan.steps):
        return done
    return f"{done}\nFor Codex, Gemini CLI and others: `{how_to('export --agents-skills')}`."


def _ignored_by_git(plan: ExportPlan) -> dict[str, str]:
    """Each such file, with the line that says so."""
    paths = [os.fsencode(path) for step in plan.steps for path in step.own]
    done = subprocess.run(
        ["git", "-C", plan.worktree, "check-ignore", "-zv", "--stdin"],
        input=b"\0".join(paths),
        capture_output=True,
    )
    fields = os.fsdecode(done.stdout).split("\0")
    return {
        path: f"line {line} of {source} (`{pattern}`)"
        for source, line, pattern, path in zip(*[iter(fields)] * 4, strict=False)
        if not pattern.startswith("!")
    }
