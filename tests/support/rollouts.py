"""Transcripts in the form of Codex up to 0.146, built a record at a time."""

import json
import uuid
from datetime import datetime, timezone

from support.transcripts import START


def ran(output="", code=0, process=None):
    state = f"running with session ID {process}" if process else f"exited with code {code}"
    return (
        f"Chunk ID: a1b2c3\nWall time: 0.1000 seconds\nProcess {state}\n"
        f"Original token count: 1\nOutput:\n{output}"
    )


def printed(*texts, state="completed"):
    header = f"Script {state}\nWall time 0.1 seconds\nOutput:\n"
    return [{"type": "input_text", "text": text} for text in (header, *texts)]


class Rollout:
    def __init__(self, cwd, at=START, **meta):
        self.at, self.records = at, []
        self.session = self.new_id()
        self.add("session_meta", **{"id": self.session, "cwd": str(cwd), "source": "cli"} | meta)

    def new_id(self):
        """Codex's ids begin with the time."""
        return str(uuid.UUID(f"{int(self.at * 1000):012x}{uuid.uuid4().hex[12:]}"))

    def add(self, kind, **payload):
        self.at += 1
        stamp = datetime.fromtimestamp(self.at, timezone.utc).isoformat().replace("+00:00", "Z")
        self.records.append({"timestamp": stamp, "type": kind, "payload": payload})
        return self

    def event(self, kind, **fields):
        return self.add("event_msg", type=kind, **fields)

    def user(self, text, turn=None):
        self.event("task_started", turn_id=turn or self.new_id())
        self.add("turn_context", model="gpt-test").message("user", "# AGENTS.md instructions")
        return self.message("user", text).event("user_message", message=text)

    def message(self, role, text):
        return self.add("response_item", type="message", role=role, content=[{"text": text}])

    def call(self, name, argument, output, *between):
        """`between` are the events that Codex writes before it answers."""
        id, is_text = f"call_{uuid.uuid4().hex}", isinstance(argument, str)
        kind = "custom_tool_call" if is_text else "function_call"
        given = {"input": argument} if is_text else {"arguments": json.dumps(argument)}
        self.add("response_item", type=kind, name=name, call_id=id, **given)
        for event in between:
            self.add("event_msg", **{"call_id": id} | event)
        return self.add("response_item", type=f"{kind}_output", call_id=id, output=output)

    def shell(self, line, output="", code=0, **arguments):
        return self.call("exec_command", {"cmd": line, **arguments}, ran(output, code))

    def save(self, folder):
        path = folder / f"rollout-2025-06-15T15-06-40-{self.session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path
