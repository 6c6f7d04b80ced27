"""Transcripts in Claude Code's own format, built a record at a time."""

import json
import uuid
from datetime import datetime, timezone

START = 1_750_000_000


class Transcript:
    def __init__(self, cwd, session=None, at=START, **shared):
        self.session = session or str(uuid.uuid4())
        self.shared = {"sessionId": self.session, "cwd": str(cwd), "version": "2.1.0", **shared}
        self.at = at
        self.records = []

    def add(self, kind, **fields):
        self.at += 5
        stamp = datetime.fromtimestamp(self.at, timezone.utc).isoformat().replace("+00:00", "Z")
        record = {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": stamp, **self.shared}
        self.records.append(record | fields)
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, *blocks, output_tokens=7):
        """One message, a line to each block, as the host writes it."""
        usage = {"input_tokens": 100, "output_tokens": output_tokens}
        message = {"id": f"msg_{uuid.uuid4().hex}", "model": "claude-test-1", "usage": usage}
        for block in blocks:
            block = {"type": "text", "text": block} if isinstance(block, str) else block
            self.add("assistant", message=message | {"content": [block]})
        return self

    def bash(self, command, output="", **flags):
        id = f"toolu_{uuid.uuid4().hex}"
        use = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        self.assistant({"type": "thinking", "thinking": f"I need {command}"}, use)
        return self.user([{"type": "tool_result", "tool_use_id": id, "content": output, **flags}])

    def save(self, folder, name=None):
        path = folder / f"{name or self.session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path
