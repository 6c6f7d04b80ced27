"""A Messages API on loopback that passes each request on as a file, and waits for the reply's file.

.venv/bin/python bench/relay.py FOLDER [--port PORT]

It lets a model that has no API play a role. For each FOLDER/NAME.request.md, give that file and
nothing else to a fresh instance of the model, and save its answer as FOLDER/NAME.reply.json.
NAME comes from the request's text, so a second run finds the replies of the first. Within one run,
a request that comes again gets a new name, so that each is answered apart.

It reports a token for every four bytes, all input as written to the cache, which costs most.
"""

import argparse
import hashlib
import json
import re
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.model.scripted import Request, as_text, call, say, stream

HOW_TO_REPLY = (
    'Reply with one JSON object and nothing else: {"tool": NAME, "input": {...}} to call a tool, '
    'or {"text": "..."} to write text.'
)
SEVERAL_CALLS = "To call several tools at once, reply with a JSON list of such objects."
_ENDINGS = ("request.md", "reply.json")
# What differs between two runs of the same request.
_INCIDENTAL = re.compile(r"hardwon-\w{8}|cc_version=\S+|cch=\w+|\d{4}-\d\d-\d\d")


def as_file(request):
    """All that the model would be sent, for reading."""
    parts = ["# System", request.system, "# Tools"]
    for tool in request.body.get("tools", []):
        schema = json.dumps(tool.get("input_schema"), ensure_ascii=False)
        parts.append(f"## {tool['name']}\n\n{tool.get('description', '')}\n\nInput: {schema}")
    for message in request.body["messages"]:
        parts += [f"# {message['role'].capitalize()}", *_texts(message["content"])]
    parts += ["# How to reply", HOW_TO_REPLY]
    is_agent = len(request.body.get("tools", [])) > 2
    return "\n\n".join(parts + [SEVERAL_CALLS] * is_agent) + "\n"


def _texts(content):
    for block in [say(content)] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            yield json.dumps({"tool": block["name"], "input": block["input"]}, ensure_ascii=False)
        elif block["type"] == "tool_result":
            yield "The tool returned:\n" + "\n".join(_texts(block.get("content", "")))
        elif block.get("text", "").strip():
            yield block["text"]


def read_json(path):
    """None while the file is missing or half written."""
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return None


def read_reply(path):
    """Its blocks, or None until the file holds a reply."""
    reply = read_json(path)
    try:
        return [
            call(part["tool"], **part["input"]) if "tool" in part else say(part["text"])
            for part in (reply if isinstance(reply, list) else [reply])
        ]
    except (LookupError, TypeError):
        return None


class Relay(ThreadingHTTPServer):
    def __init__(self, folder, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._times = Counter()

    def post(self, text):
        """Write a request's file, and return the path of its reply."""
        name = hashlib.sha256(_INCIDENTAL.sub("", text).encode()).hexdigest()[:12]
        self._times[name] += 1
        name += f"-{self._times[name]}" * (self._times[name] > 1)
        asked, answered = (self.folder / f"{name}.{end}" for end in _ENDINGS)
        asked.write_text(text, encoding="utf-8")
        if not read_json(answered):
            print(f"Waiting for {answered}", file=sys.stderr, flush=True)
        return answered

    def ask(self, *texts):
        """A benchmark's own questions, each of which says what JSON object it wants."""
        answered = list(map(self.post, texts))
        while None in (replies := list(map(read_json, answered))):
            time.sleep(0.1)
        return replies

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.path.partition("?")[0] != "/v1/messages":
            return self.send_error(404)
        text = as_file(request)
        answered = self.server.post(text)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            self._answer(request, len(text.encode()) // 4, answered)
        except ConnectionError:
            return None  # The run was stopped. Its request stays, for the next one.

    def _answer(self, request, tokens, answered):
        start, opening, blank, *_ = stream(request, [say(" ")])
        usage = {"input_tokens": 0, "cache_creation_input_tokens": tokens, "output_tokens": 0}
        start["message"]["usage"] = usage
        self._send(start, opening, blank)
        # An endpoint that says nothing for minutes is taken for dead, so it writes blanks.
        waited = 0
        while not (blocks := read_reply(answered)):
            time.sleep(0.1)
            if (waited := waited + 1) % 100 == 0:
                self._send(blank)
        *rest, ending, stop = list(stream(request, [say(" "), *blocks]))[3:]
        ending["usage"] = {
            "output_tokens": len(json.dumps(blocks, ensure_ascii=False).encode()) // 4
        }
        self._send(*rest, ending, stop)

    def _send(self, *events):
        self.wfile.write("".join(map(as_text, events)).encode())

    def log_message(self, *_):
        pass


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=0)
    arguments = parser.parse_args()
    relay = Relay(arguments.folder, arguments.port)
    print(f"Listening on {relay.url}", flush=True)
    relay.serve_forever()


if __name__ == "__main__":
    main()
