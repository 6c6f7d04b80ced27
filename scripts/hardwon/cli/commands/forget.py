"""`hardwon forget`: erases sessions, or a whole project."""

from dataclasses import asdict
from zlib import crc32

import click

from hardwon import forgetting
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import confirm, from_slash_command, how_to
from hardwon.disk import locations
from hardwon.errors import HardwonError, Misuse
from hardwon.loop.worker_state import learning
from hardwon.mistakes.survey import read_survey
from hardwon.report.formats import short_day
from hardwon.store.project import Project
from hardwon.text import count, one_line, short_id
from hardwon.traces.episodes import read_episodes

_LISTED = "forget-listed-"


@click.command()
@click.argument("names", nargs=-1, metavar="[SESSION]...")
@click.option("--all", "everything", is_flag=True, help="The whole project, skills included.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@invoked
def forget(invocation: Invocation, names: tuple[str, ...], everything: bool, yes: bool) -> None:
    """Erase sessions with their snapshots, tasks and quotations, history included.

    The beginning of a session's id is enough. It lists what goes and asks first; with no terminal
    it needs --yes. The agents' own transcripts are not touched, and are not imported again.

    \b
    Examples:
      hardwon forget 3de15637
      hardwon forget --all --yes
    """
    if everything == bool(names):
        raise Misuse(f"Name the sessions to forget, or give --all.{_latest(invocation.project)}")
    project = invocation.project
    if everything:
        plan = forgetting.plan_all(project)
        invocation.say(
            f"This erases all that Hardwon has on {project.root}: "
            f"{count(len(plan.sessions), 'session')}, their snapshots, the wiki, every skill and "
            "proposal, the tasks, the history, and the log of errors. Your personal rules stay, "
            "and so do sessions that you imported elsewhere from a folder that is gone."
        )
    else:
        plan = forgetting.plan(project, forgetting.resolve(project, list(names)))
        invocation.say(_listing(plan, "This erases:"))
    for other, copy in plan.copies.items():
        invocation.say(_listing(copy, f"It also erases, in the project {other}:"))
    if others := {root for each in (plan, *plan.copies.values()) for root in each.other_projects}:
        invocation.say(
            "It also erases the copies of rules that were once personal, and with them the "
            f"store's git history, for: {', '.join(sorted(others))}."
        )
    if from_slash_command() and not _is_second_time(project, plan, yes):
        again = how_to(" ".join(["forget", *(names or ["--all"]), "--yes"]))
        invocation.answer({"erased": False}, f"Nothing was erased yet. To go ahead: {again}")
        return
    if not yes:
        if not invocation.can_ask:
            raise Misuse("Nothing was erased. With no terminal to ask in, `forget` needs --yes.")
        if not confirm("Erase it for good?"):
            raise HardwonError("Nothing was erased.")
    # A round under way would write its quotations back afterwards.
    with learning(invocation.home):
        if everything:
            forgetting.forget_all(project, plan)
        else:
            forgetting.forget(project, plan)
        _unlist(project)
    invocation.answer(asdict(plan), "Erased.")


def _is_second_time(project: Project, plan: forgetting.ForgetPlan, yes: bool) -> bool:
    """A slash command cannot ask, so --yes counts only after the same sessions were listed."""
    # The marker is empty, so that a full disk takes it.
    marker = project.path / f"{_LISTED}{crc32(ascii(plan.sessions).encode()):08x}"
    if yes and marker.exists():
        return True
    _unlist(project)
    locations.replace_file(str(marker), b"", sync=False)
    return False


def _unlist(project: Project) -> None:
    for marker in project.path.glob(f"{_LISTED}*"):
        marker.unlink(missing_ok=True)


def _latest(project: Project) -> str:
    newest = read_survey(project).worked[:-9:-1]
    firsts = (next(iter(read_episodes(project, s.id)), None) for s in newest)
    lines = [
        f"  {short_id(e.session)}  {short_day(e.at)}  {one_line(e.typed, 60)}" for e in firsts if e
    ]
    return "\n".join([" The latest:", *lines]) if lines else ""


def _listing(plan: forgetting.ForgetPlan, heading: str) -> str:
    rows = {
        "sessions": ", ".join(plan.sessions),
        "snapshots": str(len(plan.snapshots) or ""),
        "a model's reading of your messages": "all from these sessions",
        "tasks": ", ".join(plan.tasks),
        "the names and text of these wiki pages": ", ".join(plan.pages),
        "proposals": ", ".join(plan.proposals),
        "rules that are no longer in force": ", ".join(plan.rules_erased),
        "the store's git history": "all of it, as old versions hold the quotations",
        "the log of errors": "all of it",
    }
    lines = [heading, *(f"  {what}: {which}" for what, which in rows.items() if which)]
    if plan.rules_kept:
        lines.append(
            f"Rules that you accepted stay in force: {', '.join(plan.rules_kept)}. "
            "To have one erased too, undo or retire it first."
        )
    return "\n".join(lines)
