"""How many of some forms of secret the real hook stores.

.venv/bin/python bench/secret_forms.py FORMS.json [--checkout FOLDER]

FORMS.json is a list of `{"form": NAME, "secret": TEXT, "calls": [{"tool", "input", "output"}]}`.
Ask a model that has not seen the code for a new one, since a list that was read is used up.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def is_stored(form: dict, checkout: Path) -> bool:
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "HARDWON_HOME": f"{home}/store"}
        for call in form["calls"]:
            payload = {
                "hook_event_name": "PostToolUse",
                "session_id": "s",
                "cwd": home,
                "tool_name": call["tool"],
                "tool_input": call["input"],
                "tool_response": call.get("output", ""),
            }
            hook = [sys.executable, "-ISXutf8", checkout / "hooks/hook.py"]
            subprocess.run(hook, input=json.dumps(payload), env=env, text=True, check=True)
        [trace] = Path(home).glob("store/projects/*/raw/s.jsonl")
        stored = trace.read_text()
        assert stored.count("\n") == len(form["calls"]), "A hook failed."
        return json.dumps(form["secret"], ensure_ascii=False)[1:-1] in stored


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", type=Path)
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    options = parser.parse_args()
    forms = json.loads(options.forms.read_text())
    stored = [form["form"] for form in forms if is_stored(form, options.checkout.resolve())]
    print(*stored, f"{len(stored)} of {len(forms)} are stored.", sep="\n")
