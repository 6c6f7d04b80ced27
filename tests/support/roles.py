"""Scripted replies for the reader, the maintainer, the diagnosis and the proposer."""

import re

from hardwon.model.scripted import answer, say

PAGE = {
    "cases": [1],
    "name": "runs-pytest-directly",
    "title": "The agent runs pytest directly, which this project refuses.",
    "cause": "WIKI-ONLY: the tests need settings that only the wrapper makes.",
    "fix": "Run ./check.",
}
SKILL = {
    "level": "skill",
    "name": "run-the-checks",
    "description": "Use when running this project's tests.",
    "text": "Run the tests with `./check`. Never call `pytest` yourself.",
}


def messages_in(request):
    """What the reader is shown of the user's words, by number."""
    found = re.findall(r"^Message (\d+),.*?^Developer: (.*?)$", request.text, re.M | re.S)
    return {int(number): text for number, text in found}


def reader(lessons):
    """Files each message that has one of a lesson's words: {rule: [words]}."""

    def script(request):
        taught = []
        for rule, cues in lessons.items():
            said = messages_in(request).items()
            quotes = [{"message": n, "words": w} for n, text in said for w in cues if w in text]
            listed = re.search(rf"^(\d+)\. {re.escape(rule)}$", request.text, re.M)
            fields = {"known": int(listed[1])} if listed else {"rule": rule}
            taught += [{"quotes": quotes, "kind": "correction", "scope": "project", **fields}]
        return answer(lessons=[lesson for lesson in taught if lesson["quotes"]])

    return script


def roles(
    page=PAGE,
    failure_type="procedure",
    edit=SKILL,
    agent=lambda request: say("Done."),
    lessons=None,
):
    """One script for every role. `edit` may be a function of the request."""

    def script(request):
        role = request.role
        if role == "reader":
            return reader(lessons or {})(request)
        if role == "comparer":
            return answer(overlaps=[])
        if role == "record":
            return answer(findings=[])
        if role == "writer":
            return answer(write="none")
        if role == "maintainer":
            return answer(pages=[page] if page else [])
        if role == "diagnosis":
            return answer(evidence="The trace shows it.", failure_type=failure_type)
        if role == "proposer":
            reply = edit(request) if callable(edit) else edit
            return reply if "type" in reply else answer(**reply)
        return agent(request)

    return script


def asked(world, role):
    return [request for request in world.model.requests if request.role == role]
