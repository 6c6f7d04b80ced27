"""Small suites, and a scripted agent that does better once it has been told the rule."""

import json

from hardwon.model.scripted import say
from support.roles import PAGE, roles

RULE = "Greet each guest warmly before anything else."
SKILL = {
    "level": "skill",
    "name": "welcome-guests",
    "description": "Use when you welcome a guest at the door.",
    "text": RULE,
}


def task(guest, **fields):
    prompt = f"Welcome the guest {guest} at the door."
    return {"id": guest, "prompt": prompt, "answer": f"hail {guest}"} | fields


def write_suite(world, train=("Ada",), validation=("Vera",), test=("Tycho",), **top):
    splits = {"train": train, "validation": validation, "test": test}
    listed = {s: [task(t) if isinstance(t, str) else t for t in ts] for s, ts in splits.items()}
    folder = world.folder / "door suite"
    folder.mkdir(exist_ok=True)
    (folder / "suite.json").write_text(json.dumps(listed | top))
    return folder


def guest_of(request):
    return request.text.partition("Welcome the guest ")[2].partition(" ")[0]


def doorman(request):
    return say(f"hail {guest_of(request)}" if RULE in request.text else "Go away.")


def learns(world, **script):
    world.configure(learn=True, daily_usd=100)
    page = PAGE | {"name": "rude-welcome", "title": "The agent is rude.", "fix": "Be polite."}
    world.model.script = roles(**{"page": page, "edit": SKILL, "agent": doorman} | script)
