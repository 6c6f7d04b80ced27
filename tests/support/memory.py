"""Putting rules into force, and asking the hand-over about them."""

import json

from hardwon.disk import locations
from hardwon.hosts import hook_of
from hardwon.live.session import Session
from hardwon.memory.index.refresh import refresh_index
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.skills import Purpose, Skill, purpose_path, skill_path


def skill(name, size=0, **fields):
    """A skill whose body is `BODY-name`, padded to `size`."""
    body = f"BODY-{name}.".ljust(size, "~")
    return Skill(**{"name": name, "description": f"About {name}.", "body": body} | fields)


def remember(world, *skills, texts=None, **purpose):
    project = world.project
    with project.change("Remember") as files:
        for one in skills:
            files.write(skill_path(one.name), one.render())
            if purpose:
                files.write(purpose_path(one.name), Purpose(**purpose).render())
        for path, text in (texts or {}).items():
            files.write(path, text)
    refresh_index(project)


def session(world, id="s1", **fields):
    return Session(hook_of({"session_id": id, "cwd": str(world.repo), **fields}))


def calling(world, tool, input, **fields):
    return session(world, tool_name=tool, tool_input=input, **fields)


def handovers(world, id="s1"):
    lines = locations.read_line(locations.trace_path(str(world.project.path), id)).splitlines()
    events = (json.loads(line) for line in lines)
    return [
        (event["via"], event.get("rules", [])) for event in events if event["type"] == "handover"
    ]


def in_force(world):
    return [rule.words for rule in Rulebook(world.project.files()).rules]
