"""The real Codex, with a scripted model on loopback."""

import json
import os
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from hardwon.model.scripted import as_text
from support.screen import Screen
from support.world import PLUGIN

_CONFIG = """\
model_provider = "loop"
check_for_update_on_startup = false
[sandbox_workspace_write]
exclude_slash_tmp = true  # Or it would make folders there.
[analytics]
enabled = false
[model_providers.loop]
name = "loop"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"
env_key = "DUMMY_KEY"
"""


def codex_binary():
    found = list((PLUGIN / ".ci/node/node_modules/@openai").glob("codex-*/vendor/*/bin/codex"))
    assert found, "Run scripts/test, which installs Codex."
    return found[0].resolve()


def function(name, **arguments):
    """How a model that Codex does not know calls a tool. Run it with `--model other`."""
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def script(tool, argument):
    """How the default model does."""
    code = f"text(await tools.{tool}({json.dumps(argument)}))"
    return {"type": "custom_tool_call", "name": "exec", "input": code}


def shell(command):
    return script("exec_command", {"cmd": command})


def patch(*lines):
    return script("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def message(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "id": uuid.uuid4().hex, "content": content}


class Codex:
    def __init__(self, world):
        self.world, self.folder = world, Path(world.env["HOME"]) / ".codex"
        self.replies = []  # One for each request. After the last, the model ends its turn.
        self.requests = []

    @property
    def told(self):
        """All that the model was last sent."""
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def run(self, *arguments, **options):
        done = self.world.run(codex_binary(), *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done

    def exec(self, prompt, *replies, model="", **options):
        self.replies = list(replies)
        flags = ["--sandbox=workspace-write", "--dangerously-bypass-hook-trust"]
        return self.run("exec", *flags, *(["--model", model] if model else []), prompt, **options)

    def screen(self):
        with (self.folder / "config.toml").open("a") as config:
            config.write(f'[projects."{self.world.repo}"]\ntrust_level = "trusted"\n')
        return Screen(self.world).running([str(codex_binary()), "--no-daemon"], rows=60)

    def answer(self, body):
        request, id, item = json.loads(body), uuid.uuid4().hex, message("Done.")
        if "format" not in request.get("text", {}):  # The screen also asks for a session's title.
            self.requests.append(request)
            item = self.replies.pop(0) if self.replies else item
            item = item(request) if callable(item) else item
        events = [
            {"type": "response.created", "response": {"id": id}},
            {"type": "response.output_item.done", "item": {"call_id": f"call_{id}"} | item},
            {"type": "response.completed", "response": {"id": id}},
        ]
        return "".join(map(as_text, events)).encode()


@contextmanager
def scripted_codex(world):
    """It is also the first `codex` on the world's PATH."""
    codex = Codex(world)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = codex.answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        codex.folder.mkdir()
        (codex.folder / "config.toml").write_text(_CONFIG.format(port=server.server_port))
        path = f"{codex_binary().parent}{os.pathsep}{world.env['PATH']}"
        os.environ["PATH"] = world.env["PATH"] = path
        # Codex looks online for its own plugins. This server refuses that.
        proxy = {"https_proxy": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        world.env |= {"DUMMY_KEY": "dummy-key", **proxy}
        try:
            yield codex
        finally:
            server.shutdown()
