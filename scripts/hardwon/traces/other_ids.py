"""Knowing a call again that Codex's transcript has under another id than the trace.

The id that hooks see is missing there if the command was blocked, was refused by the sandbox or is
still running, and for all commands in the scripts of older versions.
"""

from collections import defaultdict

from hardwon import hosts, recording
from hardwon.hosts.codex.results import is_blocked
from hardwon.traces.raw_files import Fields, Stored

SAME_MOMENT_SECONDS = 600


def give_stored_ids(found: list[Fields], stored: Stored) -> None:
    """Give each call among `found` the id that the trace has for it."""
    calls = [event for event in found if event["type"] == "call"]
    ids = {call["id"] for call in calls}
    left = {id: event for (kind, id), event in stored.items() if kind == "call" and id not in ids}
    alike: dict[str, list[Fields]] = defaultdict(list)
    for event in left.values():
        alike[_subject(event)].append(event)
    refusals = [
        {"id": id, "at": event["at"]}
        for event in stored.values()
        if (id := str(event.get("call", ""))) and id not in ids and ("call", id) not in stored
    ]
    new = [call for call in calls if ("call", call["id"]) not in stored]
    for call in new if left or refusals else []:
        whole, _, file = call["id"].rpartition("-")
        is_edit = hosts.kind_of(call["tool"]) in hosts.EDITING
        # Hooks that knew no patches stored each as one call, which becomes its first edit.
        twin = left.get(whole) if is_edit else None
        twin = twin or _nearest(call, [e for e in alike[_subject(call)] if e["id"] in left])
        if twin:
            call["id"] = left.pop(twin["id"])["id"]
        elif is_blocked(call.get("output", "")):
            fitting = [one for one in refusals if not is_edit or one["id"].endswith(file)]
            if refusal := _nearest(call, fitting):
                refusals.remove(refusal)
                call["id"] = refusal["id"]


def _subject(call: Fields) -> str:
    fields = call["input"] if isinstance(call.get("input"), dict) else {}
    named = (fields[name] for name in (hosts.COMMAND_FIELD, *hosts.PATH_FIELDS) if name in fields)
    return str(recording.scrub(str(next(named, fields))))


def _nearest(call: Fields, events: list[Fields]) -> Fields | None:
    """Hooks see a call only after the model has asked for it."""
    later = (event for event in events if -1 < event["at"] - call["at"] < SAME_MOMENT_SECONDS)
    return min(later, key=lambda event: abs(event["at"] - call["at"]), default=None)
