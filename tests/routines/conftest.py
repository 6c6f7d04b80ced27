import re

import pytest

from hardwon.model.scripted import answer
from support.roles import roles
from support.routines import SHIP, shipped


@pytest.fixture
def replies(world):
    """What the writer and the judge say. A list is used up one reply at a time."""
    said, others = {"writer": SHIP, "check": {}}, roles(page=None)

    def script(request):
        reply = said.get(request.role)
        reply = reply.pop(0) if isinstance(reply, list) else reply
        if request.role == "check":
            numbers = re.findall(r"^Time (\d+)$", request.text, re.M)
            return answer(times=[{"time": int(n), "is_the_job": True} | reply for n in numbers])
        if request.role == "reader" and not reply:
            return answer(lessons=[], routines=said["read"](request))
        return answer(**reply) if reply else others(request)

    def read(request):
        found = re.findall(r"^Message (\d+),.*?^Developer: (.*?)$", request.text, re.M | re.S)
        quotes = [{"message": int(n), "words": words} for n, words in found if "PR" in words]
        known = {"known": 1} if "Known routines" in request.text else {"steps": "Open a PR."}
        return [known | {"quotes": quotes}]

    said["read"] = read
    world.configure(learn=True)
    world.model.script = script
    return said


@pytest.fixture
def project(world, replies):
    for number in range(3):
        shipped(world.project, number)
    return world.project
