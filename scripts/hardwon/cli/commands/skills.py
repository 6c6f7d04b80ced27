"""`hardwon skills`: listing, adding, matching, retiring and pinning skills."""

from pathlib import Path
from typing import Any

import click

from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, style
from hardwon.live import prompt_matching
from hardwon.live.handover import MOST_AT_ONCE
from hardwon.live.index_file import Index
from hardwon.memory import add_skills
from hardwon.memory.index.refresh import refresh_index
from hardwon.memory.rulebook import Rule, Rulebook
from hardwon.memory.similarity import bare
from hardwon.memory.skills import Skill
from hardwon.proposals import retiring
from hardwon.text import count, one_line


@click.group(invoke_without_command=True)
@invoked
def skills(run: Invocation) -> None:
    """List the rules in force, and say when each is handed over.

    \b
    Examples:
      hardwon skills
      hardwon skills add ~/my-skills
      hardwon skills match "add a database migration"
    """
    run.publish()
    refresh_index(run.project)
    book = Rulebook(run.project.files())
    rows = [
        rule.skill.model_dump(exclude={"body", "other"})
        | rule.purpose.model_dump(include={"origin", "pinned", "model"})
        | {"when": rule.arrival, "path": run.project.path / rule.path}
        for rule in book.rules
        if rule.skill
    ]
    lines = [line for rule in book.rules for line in _describe(rule)] or [
        f"No skills yet. Accept one from `{how_to('review')}`, "
        f"or bring your own with `{how_to('skills add PATH')}`."
    ]
    lines += [style(problem, "yellow") for problem in book.damaged.values()]
    run.answer(rows, "\n".join(lines) + export_reminder(run))


@skills.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Replace skills of the same name.")
@invoked
def add(run: Invocation, paths: tuple[Path, ...], replace: bool) -> None:
    """Add your own skills, in force at once. Name files, skill folders, or folders of those.

    \b
    Example:
      hardwon skills add ~/my-skills/releasing
    """
    brought = add_skills.gather([path.expanduser() for path in paths])
    outcomes = add_skills.add(run.project, brought, replace)
    refresh_index(run.project)
    rows, lines = [], []
    for one in brought:
        name = one.skill.name
        outcome = outcomes[name]
        rows.append(
            {"name": name, "outcome": outcome, "from": one.source, "left_out": one.left_out}
        )
        line = f"{outcome.capitalize()}: {style(name, bold=True)}"
        line += f", with {count(len(one.supporting), 'file')}" if one.supporting else ""
        line += f" (left out: {one_line(', '.join(one.left_out))})" if one.left_out else ""
        lines.append(line)
    library = [rule for rule in Rulebook(run.project.files()).rules if rule.is_from_library]
    if matched := sum(not rule.is_standing for rule in library):
        lines.append(
            f"Of the skills that you added, {matched:,} come only with a prompt, a file or an "
            f"error that matches. `{how_to('skills pin NAME')}` has every session start with one."
        )
    run.answer(rows, "\n".join([*lines, f"`{how_to('skills')}` says when each is handed over."]))


@skills.command()
@click.argument("prompt", nargs=-1, required=True)
@invoked
def match(run: Invocation, prompt: tuple[str, ...]) -> None:
    """Show which skills the agent would get in a new session with this prompt, and why.

    \b
    Example:
      hardwon skills match "add a database migration"
    """
    refresh_index(run.project)
    standing = [r.name for r in Rulebook(run.project.files()).rules if r.skill and r.is_standing]
    with Index(str(run.project.path)) as index:
        matches = prompt_matching.match(index, " ".join(prompt))
        rows = [
            {"name": name, "via": "prompt", "score": round(score, 2), "words": words}
            for name, score, words in matches
            if name not in standing
        ][:MOST_AT_ONCE] + [{"name": name, "via": "start"} for name in standing]
        for row in rows:
            entry = index.get(f"rule:{row['name']}")
            row |= {"only_models": entry["models"], "host": entry.get("host", "")}
    run.answer(rows, "\n".join(map(_reason, rows)) or "No skill would be handed over.")


@skills.command()
@click.argument("name")
@click.argument("why", nargs=-1)
@invoked
def retire(run: Invocation, name: str, why: tuple[str, ...]) -> None:
    """Take a rule out of force. Nothing of it is lost, and it is not proposed again.

    \b
    Example:
      hardwon skills retire run-the-checks we dropped the wrapper
    """
    proposal = retiring.retire(run.project_here, name, " ".join(why))
    name = proposal.name if proposal.level == "skill" else name
    back = f"skills restore {name}" if proposal.level == "skill" else f"undo {proposal.id}"
    where = ", in all your projects" if proposal.is_personal else ""
    text = f"Retired {name}{where}. `{how_to(back)}` brings it back."
    run.answer(
        {"name": name, "retired": True, "proposal": proposal.id}, text + export_reminder(run)
    )


@skills.command()
@click.argument("name")
@invoked
def restore(run: Invocation, name: str) -> None:
    """Bring back a retired skill as it was. Hardwon does not propose to retire it again.

    \b
    Example:
      hardwon skills restore run-the-checks
    """
    name, undone = retiring.restore(run.project_here, name)
    text = f"Restored {name}, from your next prompt on."
    if undone.action != "retire":
        text += f" This took back {undone.id}, by which {undone.name} had taken its place."
    run.answer({"name": name, "retired": False}, text + export_reminder(run))


@skills.command()
@click.argument("name")
@invoked
def pin(run: Invocation, name: str) -> None:
    """Keep a skill: sessions start with it, and Hardwon never proposes to tidy it away.

    \b
    Example:
      hardwon skills pin run-the-checks
    """
    name = retiring.set_pinned(run.project, name, True)
    text = f"Pinned {name}. `{how_to(f'skills unpin {name}')}` takes that back."
    run.answer({"name": name, "pinned": True}, text)


@skills.command()
@click.argument("name")
@invoked
def unpin(run: Invocation, name: str) -> None:
    """Remove a skill's pin, so that Hardwon may again propose to retire or change it.

    \b
    Example:
      hardwon skills unpin run-the-checks
    """
    name = retiring.set_pinned(run.project, name, False)
    run.answer({"name": name, "pinned": False}, f"Unpinned {name}.")


def _describe(rule: Rule) -> list[str]:
    skill = rule.skill or Skill(name=rule.name, description=rule.words)
    facts = [
        rule.purpose.origin if rule.skill else rule.level,
        skill.scope,
        "pinned" if rule.pinned else "",
        rule.arrival,
        f"only for {', '.join(skill.only_in)}" if skill.only_in else "",
        count(len(skill.tripwires), "tripwire") if skill.tripwires else "",
    ]
    return [
        f"{style(rule.id, bold=True)}  {style('; '.join(filter(None, facts)), dim=True)}",
        f"  {one_line(bare(rule.told) if rule.told == rule.as_item else skill.description, 96)}",
    ]


def _reason(row: dict[str, Any]) -> str:
    why = "every session starts with it"
    if row["via"] == "prompt":
        why = f"the prompt says {', '.join(row['words'])} (score {row['score']}; a match needs 1)"
    limits = Skill(name=row["name"], host=row["host"], only_models=row["only_models"]).only_in
    why += f"; only for {', '.join(limits)}" if limits else ""
    return f"{style(row['name'], bold=True)}  {why}"
