"""Whether prompts get the right skills through the real prompt hook, and what the hook costs.

.venv/bin/python bench/retrieval.py FOLDER [--python INTERPRETER]

FOLDER holds `skills.jsonl` (id, name, description, body) and `queries.jsonl` (id, prompt, and
relevant: skill ids, none for an unrelated prompt). Each kind of prompt is sorted by the SHA-256 of
its id and dealt into two halves. Tune on the first half only.
"""

import argparse
import hashlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from hardwon.memory.skills import Skill, slug  # noqa: E402
from hardwon.model.scripted import isolated_environment  # noqa: E402

Record = dict[str, Any]
LONG = 300
GLUED = 6
MANY = 500


class Library:
    """A throwaway store with these skills added, as a user would add them."""

    def __init__(self, folder: Path, python: str, skills: list[Record]) -> None:
        self.python = python
        self.project = folder / "project"
        self.project.mkdir(parents=True)
        # No model is called. The address is there only to keep any other out of the environment.
        self.env = isolated_environment(folder / "home", "http://127.0.0.1:1")
        for record in skills:
            skill = Skill(
                name=slug(record["id"]), description=record["description"], body=record["body"]
            )
            (folder / "skills" / skill.name).mkdir(parents=True)
            (folder / "skills" / skill.name / "SKILL.md").write_text(skill.render())
        command = ROOT / "scripts/hardwon/__main__.py", "skills", "add", folder / "skills"
        self.run(sys.executable, *command)

    def run(self, *command: object, input: str = "") -> bytes:
        return subprocess.run(
            [str(part) for part in command],
            input=input.encode(),
            cwd=self.project,
            env=self.env,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout

    def hook(self, prompt: str) -> bytes:
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": uuid.uuid4().hex}
        payload |= {"cwd": str(self.project), "prompt": prompt}
        return self.run(self.python, "-IS", ROOT / "hooks/hook.py", input=json.dumps(payload))

    def handed_over(self, prompt: str) -> set[str]:
        answer = json.loads(self.hook(prompt) or "{}").get("hookSpecificOutput", {})
        return set(re.findall(r"^## Skill: (\S+)$", answer.get("additionalContext", ""), re.M))


def half(queries: list[Record], which: int) -> list[Record]:
    return sorted(queries, key=lambda q: hashlib.sha256(q["id"].encode()).digest())[which::2]


def share(label: str, outcomes: list[bool]) -> None:
    percent = f"{sum(outcomes) / len(outcomes):.0%}" if outcomes else ""
    print(f"  {label:<52}{sum(outcomes):>4} of {len(outcomes):<4}{percent:>5}")


def accuracy(library: Library, tasks: list[Record], unrelated: list[str]) -> None:
    right = [bool(library.handed_over(t["prompt"]) & set(map(slug, t["relevant"]))) for t in tasks]
    silent = [(prompt, not library.handed_over(prompt)) for prompt in unrelated]
    glued = ["\n".join(unrelated[at : at + GLUED]) for at in range(0, len(unrelated), GLUED)]
    share("tasks that get a right skill", right)
    share("unrelated prompts that get nothing", [quiet for _, quiet in silent])
    share(f"  those of {LONG} characters or more", [q for p, q in silent if len(p) >= LONG])
    share(f"  {GLUED} of them joined into one", [not library.handed_over(p) for p in glued])


def speed(library: Library, label: str, prompts: list[str]) -> None:
    bare, hook = [], []
    for prompt in (prompts * 100)[:100]:
        started = time.perf_counter()
        library.run(library.python, "-c", "pass")
        between = time.perf_counter()
        library.hook(prompt)
        hook.append(time.perf_counter() - between)
        bare.append(between - started)
        time.sleep(0.03)  # Lets the hook's detached child end outside the next measurement.
    ours, theirs = statistics.median(hook), statistics.median(bare)
    print(
        f"  {label:<20}{ours * 1000:.1f} ms against {theirs * 1000:.1f}: {ours / theirs:.2f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    skills, queries = (
        [json.loads(line) for line in (options.folder / name).read_bytes().splitlines()]
        for name in ("skills.jsonl", "queries.jsonl")
    )
    tasks = [query for query in queries if query["relevant"]]
    unrelated = [query for query in queries if not query["relevant"]]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Installed packages can slow `-c pass` down, which would flatter the hook.
        subprocess.run(
            [options.python, "-m", "venv", "--without-pip", f"{folder}/bare"], check=True
        )
        python = f"{folder}/bare/bin/python"
        library = Library(Path(folder, "given"), python, skills)
        for which, label in enumerate(("tuning", "reporting")):
            print(f"{len(skills)} skills, the {label} half")
            accuracy(library, half(tasks, which), [q["prompt"] for q in half(unrelated, which)])
        copies = [s | {"id": f"{n}-{s['id']}"} for n, s in enumerate((skills * MANY)[:MANY])]
        library = Library(Path(folder, "many"), python, copies)
        print(f"{MANY} skills (copies of those): the hook against `python -c pass`, median of 100")
        speed(library, "tasks", [task["prompt"] for task in tasks])
        speed(library, "all tasks joined", ["\n".join(task["prompt"] for task in tasks)])
        speed(library, "unrelated prompts", [query["prompt"] for query in unrelated])


if __name__ == "__main__":
    main()
