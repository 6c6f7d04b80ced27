"""A stand-in for the Messages API on loopback, for the demo, the self-test and the tests."""

import json
import os
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Block = dict[str, Any]
# A field that only that role's typed reply has.
_ROLES = {
    "together": "tripwire",
    "lessons": "reader",
    "ended": "reviser",
    "overlaps": "comparer",
    "pages": "maintainer",
    "failure_type": "diagnosis",
    "level": "proposer",
    "steps": "writer",
    "times": "check",
    "findings": "record",
    "answer": "judge",
    "question": "question",
}


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """All that the model would read, apart from the tools' descriptions."""
        return "\n".join(_strings([self.body.get("system"), self.body.get("messages")]))

    @property
    def system(self) -> str:
        return "\n".join(_strings(self.body.get("system")))

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def role(self) -> str:
        """Told by the reply that is asked for, so that a prompt can be reworded."""
        asked = (t for t in self.body.get("tools", []) if t["name"] == "StructuredOutput")
        fields = (name for tool in asked for name in tool["input_schema"]["properties"])
        return next((_ROLES[name] for name in fields if name in _ROLES), "agent")

    @property
    def results(self) -> list[str]:
        """The text of each tool result so far, oldest first."""
        return [
            "\n".join(_strings(block.get("content")))
            for message in self.body["messages"]
            if isinstance(message["content"], list)
            for block in message["content"]
            if block["type"] == "tool_result"
        ]


@dataclass(frozen=True)
class HttpError:
    """An HTTP answer in place of a reply."""

    status: int
    body: str = '{"type": "error", "error": {"type": "api_error", "message": "scripted"}}'


Script = Callable[[Request], Block | list[Block] | HttpError]


def say(text: str) -> Block:
    return {"type": "text", "text": text}


def call(tool: str, /, **input: object) -> Block:
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": input}


def answer(**fields: object) -> Block:
    """A typed reply."""
    return call("StructuredOutput", **fields)


def stop_for(reason: str) -> Block:
    """As a reply's last block, it sets the `stop_reason`, such as "refusal" or "max_tokens"."""
    return {"type": "stop", "reason": reason}


class ScriptedModel:
    def __init__(self, script: Script = lambda request: say("Done.")) -> None:
        self.script = script
        self.requests: list[Request] = []
        self.headers: dict[str, str] = {}  # Sent with every reply.
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                status, kind, content = model._respond(self.path, Request(body, headers))
                try:
                    self.send_response(status)
                    for name, value in (model.headers | {"Content-Type": kind}).items():
                        self.send_header(name, value)
                    self.send_header("Content-Length", str(len(content.encode())))
                    self.end_headers()
                    self.wfile.write(content.encode())
                except ConnectionError:
                    pass  # The run was interrupted while the script was thinking.

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> "ScriptedModel":
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, path: str, request: Request) -> tuple[int, str, str]:
        if path.partition("?")[0] != "/v1/messages":
            return 404, "application/json", "{}"
        self.requests.append(request)
        reply = self.script(request)
        if isinstance(reply, HttpError):
            return reply.status, "application/json", reply.body
        events = stream(request, reply if isinstance(reply, list) else [reply])
        return 200, "text/event-stream", "".join(map(as_text, events))


def isolated_environment(home: Path, url: str) -> dict[str, str]:
    """An environment from nothing: a throwaway home, a dummy key, and only `url` to talk to."""
    (home / ".claude").mkdir(parents=True, exist_ok=True)
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "HARDWON_HOME": str(home / "store"),
        "ANTHROPIC_API_KEY": "dummy-key",
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([v for k, v in value.items() if k not in ("type", "cache_control")])


def as_text(event: dict[str, Any]) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def stream(request: Request, blocks: list[Block]) -> Iterator[dict[str, Any]]:
    """The server-sent events of one reply."""
    yield {
        "type": "message_start",
        "message": {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [],
            "usage": {"input_tokens": 1000, "output_tokens": 0},
        },
    }
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    if blocks[-1]["type"] == "stop":
        reason, blocks = blocks[-1]["reason"], blocks[:-1]
    for index, block in enumerate(blocks):
        kind = block["type"]
        if kind == "tool_use":
            empty: Block = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty, delta = block | {kind: ""}, {"type": f"{kind}_delta", kind: block[kind]}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    tokens = request.body["max_tokens"] if reason == "max_tokens" else 100
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        "usage": {"output_tokens": tokens},
    }
    yield {"type": "message_stop"}
