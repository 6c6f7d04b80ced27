"""A server on loopback that takes the model's place, and asks for one command."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StandIn(ThreadingHTTPServer):
    command = ""
    report = ""  # What the command printed.


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        contents = (m["content"] for m in request["messages"] if isinstance(m["content"], list))
        results = [b["content"] for blocks in contents for b in blocks if "tool_use_id" in b]
        if results:
            self.server.report = str(results[0])
            self.send_error(400)  # That ends the run.
            return
        call = {"type": "tool_use", "id": "toolu_proof", "name": "Bash", "input": {}}
        command = json.dumps({"command": self.server.command})
        usage = {"input_tokens": 0, "output_tokens": 0}
        message = {"id": "msg_proof", "role": "assistant", "model": request["model"]}
        events: dict[str, dict[str, object]] = {
            "message_start": {"message": message | {"content": [], "usage": usage}},
            "content_block_start": {"index": 0, "content_block": call},
            "content_block_delta": {
                "index": 0,
                "delta": {"type": "input_json_delta", "partial_json": command},
            },
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "tool_use"}, "usage": usage},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events.items():
            data = json.dumps(dict(fields, type=kind))
            self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def stand_in() -> Iterator[StandIn]:
    with StandIn(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
