"""`hardwon status`: state, spending, what is waiting, and the last error."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from hardwon import errorlog
from hardwon.cli.consent import codex_left_out, left_out_line
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.older_copies import older_copy
from hardwon.cli.terminal import for_this_user, how_to, style
from hardwon.disk import locations, worker_locks
from hardwon.errors import HardwonError
from hardwon.loop.worker_state import BackOff, is_learning
from hardwon.model.account import Consent, agreed_payers
from hardwon.model.budget import Ledger
from hardwon.model.quota import Quota, Window
from hardwon.model.set_aside import SetAside
from hardwon.proposals.notice import waiting
from hardwon.snapshots import large_files
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.settings import Settings
from hardwon.text import count, first_few
from hardwon.traces.importer import complete_sessions
from hardwon.traces.totals import totals

_ERROR_SHOWN_SECONDS = 7 * 24 * 3600
_NEW_PROJECT_SESSIONS = 5
_NAMES_SHOWN = 3
_LABEL = 12


@click.command()
@invoked
def status(invocation: Invocation) -> None:
    """Show what was recorded, learned and spent, what waits for you, and the last error.

    \b
    Example:
      hardwon status
    """
    home, project = invocation.home, invocation.project
    settings = home.settings()
    problem = _write_problem(home.path)
    if not problem:
        try:
            complete_sessions(project)
        except (HardwonError, OSError) as error:
            errorlog.log("store", str(error))
    balance = Ledger(home).balance()
    last_error = problem or errorlog.last(str(home.path))
    facts: dict[str, Any] = {
        "project": project.root,
        "store": project.path,
        **totals(project),
        "patterns": _patterns(project.path),
        "skills": len(
            {path.parent for path in project.path.glob("skills/*/[Ss][Kk][Ii][Ll][Ll].md")}
        ),
        **_commands(project),
        "pending": len(waiting(project)),
        "learn": settings.learn,
        "codex_left_out": codex_left_out(invocation),
        "paused": project.paused,
        "excluded": project.is_excluded(invocation.folder),
        "frozen": project.frozen,
        "worker": "idle" if problem else _worker(invocation),
        "spent_today_usd": round(balance.spent_today_usd, 6),
        "tokens_today": balance.tokens_today,
        "available_usd": round(balance.available_usd, 6),
        "avoided": _avoided(home, project),
        "put_aside": SetAside(home, project).summary(),
        "paid_by": agreed_payers(home),
        "quota": [w._asdict() for a in Consent(home).accounts() for w in Quota(home, a).windows()],
        "disk_bytes": _disk_bytes(project.path),
        "snapshots_off": _snapshots_off(project),
        "snapshots_leave_out": large_files.left_out(str(project.snapshots)),
        "lost_projects": _lost_projects(home),
        "older_copy": "" if problem else older_copy(home.path),
        "last_error": last_error,
    }
    invocation.answer(facts, for_this_user(_text(facts, settings)))


def _text(facts: dict[str, Any], settings: Settings) -> str:
    recorded = ", ".join(
        count(facts[key], noun)
        for key, noun in (
            ("sessions", "session"),
            ("prompts", "prompt"),
            ("tool_calls", "tool call"),
        )
    )
    rows = {
        "Recorded": f"{recorded}, {count(facts['tool_errors'], 'error')}",
        "Learned": f"{count(facts['patterns'], 'pattern')}, {count(facts['skills'], 'skill')}",
        "Learning": _learning(facts, settings),
        "Spent": f"${facts['spent_today_usd']:.2f} today ({count(facts['tokens_today'], 'token')})",
        "Store": f"{facts['store']} ({facts['disk_bytes'] / 1e6:,.1f} MB)",
    }
    if settings.learn:
        rows["Spent"] += f"; ${facts['available_usd']:.2f} left, at ${settings.daily_usd:.2f} a day"
        rows["Paid by"] = facts["paid_by"]
    if facts["codex_left_out"]:
        rows["Learning"] += f"\n{left_out_line(facts['codex_left_out'])}"
    if facts["put_aside"]:
        rows["Put aside"] = f"{facts['put_aside']}. To ask again: {how_to('learn --retry')}"
    if commands := facts["commands"].items():
        rows["Commands"] = ", ".join(f"/{name} used {count(n, 'time')}" for name, n in commands)
        for name, id in facts["missing_commands"].items():
            rows["Commands"] += f"\n/{name} has no file here. To write it: {how_to(f'accept {id}')}"
    if facts["avoided"]:
        rows["Saved"] = facts["avoided"]["summary"]
    if windows := "; ".join(str(Window(**window)) for window in facts["quota"]):
        rows["Quota"] = f"{windows}. Learning waits from {settings.max_quota_percent:g}%."
    if facts["snapshots_off"]:
        rows["Snapshots"] = f"off: {facts['snapshots_off']}"
    elif large := facts["snapshots_leave_out"]:
        names = first_few(large, _NAMES_SHOWN)
        rows["Snapshots"] = f"on, without large files that keep changing: {names}"
    # One of them may be this project, moved in a way that could not be followed.
    if facts["lost_projects"] and (facts["sessions"] <= _NEW_PROJECT_SESSIONS):
        names = first_few([lost["project"] for lost in facts["lost_projects"]], _NAMES_SHOWN)
        rows["Not found"] = (
            f"{names}. Their data is kept.\n"
            "To erase one's: hardwon forget --all --project PATH\n"
            "To bring its sessions here: hardwon import --project . --from PATH"
        )
    if facts["pending"]:
        rows["Waiting"] = style(
            f"{count(facts['pending'], 'proposal')}: {how_to('review')}", "green"
        )
    elif not facts["sessions"]:
        rows["Next"] = f"work as usual, or read your earlier sessions: {how_to('import')}"
    if facts["older_copy"]:
        rows["Plugin"] = style(facts["older_copy"], "red")
    error = facts["last_error"]
    if error and time.time() - error["at"] < _ERROR_SHOWN_SECONDS:
        when = f"{datetime.fromtimestamp(error['at']):%d %b %H:%M}"
        rows["Last error"] = style(f"{when}, {error['source']}: {error['message']}", "red")
    lines = [
        style(label.ljust(_LABEL), dim=True) + text.replace("\n", "\n" + " " * _LABEL)
        for label, text in rows.items()
    ]
    return "\n".join([style(f"Hardwon in {facts['project']}", bold=True), *lines])


def _avoided(home: Home, project: Project) -> dict[str, Any] | None:
    """With no accepted rule there is nothing to count, and no need to load what counts."""
    if any(b'"accepted"' in file.read_bytes() for file in project.path.glob("proposals/*.json")):
        from hardwon.mistakes.survey import read_survey
        from hardwon.record.savings import savings

        with suppress(HardwonError, OSError):  # `review` names a file that is damaged.
            return savings(home, project, Files(project.path), read_survey(project)).as_json()
    return None


def _commands(project: Project) -> dict[str, Any]:
    uses, missing = dict[str, int](), dict[str, str]()
    if any(project.path.glob("commands/*.md")):
        from hardwon.mistakes.survey import read_survey
        from hardwon.routines.uses import commands_in_force, missing_commands

        with suppress(HardwonError, OSError):
            found = commands_in_force(files := Files(project.path), read_survey(project))
            uses, missing = {c.name: len(c.uses) for c in found}, missing_commands(project, files)
    return {"commands": uses, "missing_commands": missing}


def _snapshots_off(project: Project) -> str:
    if project.root.is_dir() and not locations.git_dir_of(str(project.root)):
        return "the folder is not a git repository"
    return locations.read_line(str(project.path / locations.SNAPSHOTS_OFF))


def _lost_projects(home: Home) -> list[dict[str, str]]:
    """Those with data and no folder. Each is named by a path that `--project` takes for it."""
    return [
        {"project": str(lost.address), "store": str(lost.path)}
        for lost in home.projects()
        if not lost.is_in_place and (lost.raw.exists() or lost.paused)
    ]


def _learning(facts: dict[str, Any], settings: Settings) -> str:
    if facts["excluded"]:
        return "off, and nothing is recorded: the `exclude` setting covers this folder"
    if facts["paused"]:
        return f"paused, and so is recording: {how_to('resume')}"
    if facts["frozen"]:
        return "frozen, so no rule can change. To unlock: hardwon thaw"
    if not settings.learn:
        return f"off, so no model is called. To consent: {how_to('config learn true')}"
    return f"on, after {settings.idle_minutes:g} minutes of quiet; now {facts['worker']}"


def _worker(invocation: Invocation) -> str:
    home = invocation.home
    back_off = BackOff(home, invocation.project)
    if is_learning(home):
        return "learning"
    if back_off.active:
        return f"backing off until {datetime.fromtimestamp(back_off.until):%H:%M}"
    if worker_locks.any_is_running(str(home.path)):
        return "waiting for quiet"
    held_up = locations.read_line(str(invocation.project.path / locations.HELD_UP))
    return f"waiting for budget. {held_up}" if held_up else "idle"


def _write_problem(home: Path) -> dict[str, Any] | None:
    """Hooks cannot log that the store takes no writes, so find out by trying."""
    probe = str(home / f".probe-{os.getpid()}")
    try:
        locations.replace_file(probe, b"\n")
        locations.remove_file(probe)
    except OSError as error:
        message = (
            f"Nothing can be recorded in {home}: {error.strerror}. Check its space and rights."
        )
        return {"at": time.time(), "source": "store", "message": message}
    return None


def _patterns(folder: Path) -> int:
    """A page that is archived or merged leaves a signpost, which is no page."""
    pages = (p for top in ("patterns", "archive") for p in folder.glob(f"wiki/{top}/*.md"))
    return sum(not page.read_bytes().startswith(b"---\nmoved_to:") for page in pages)


def _disk_bytes(folder: str | Path) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            try:
                is_folder = entry.is_dir(follow_symlinks=False)
                total += _disk_bytes(entry.path) if is_folder else entry.stat().st_size
            except OSError:
                continue  # A hook has just replaced it.
    return total
