"""WikiSkill's experiment, through `hardwon train`: no skills, the full method, and no wiki.

\b
  bench/real_model/serve FOLDER -n 120 --parallel 4 --kv-unified
  .venv/bin/python bench/train.py --results my-results --relay FOLDER
  .venv/bin/python bench/train.py --results my-results --key-variable MY_KEY --usd 20 \\
      --teacher sonnet --teacher-url https://api.anthropic.com

The worker does the tasks, and is by default the model of bench/real_model/serve. The teacher
maintains the wiki and proposes skills. A model on this machine is free, and any other needs a key.
The tasks are those of bench/train_tasks.py. Run the same command again to carry on.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import combinations
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

import click

from hardwon.model.scripted import isolated_environment
from hardwon.training.results import Gain, Result
from hardwon.training.task_runs import Outcome
from relay import Relay
from train_tasks import write_suite

HARDWON = Path(__file__).parents[1] / "scripts/hardwon/__main__.py"
ARMS = {"full": [], "no-wiki": ["--no-proposer-wiki"]}
PAPER = ["--gate=paper", "--all-skills", "--levels=skills"]
SYSTEM_PROMPT = (
    "Solve the user's problem. You have a Bash tool. "
    "End your last reply with the answer alone on a line."
)
# A training is known by its roles' endpoints, so the relay must come back on the same one.
RELAY_PORT = 8090
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--results", type=_FOLDER, required=True, help="Where runs and skills are saved.")
@click.option("--worker", default="smollm3-3b")
@click.option("--worker-url", default="http://127.0.0.1:8089", help="A Messages API.")
@click.option("--teacher", default="sonnet")
@click.option("--teacher-url", help="A Messages API.")
@click.option("--relay", type=_FOLDER, help="Ask the teacher through bench/relay.py instead.")
@click.option("--key-variable", help="The name of the variable that holds the endpoints' key.")
@click.option("--usd", default=0.0, help="For paid models: what the trainings may cost a day.")
@click.option("--rounds", default=3)
@click.option("--jobs", default=2, help="Runs at a time in each training.")
@click.option("--suite", type=click.Path(exists=True, resolve_path=True), help="Other tasks.")
@click.option("--work", type=_FOLDER, default="/tmp/hardwon-train", help="For the home and store.")
def main(results, relay, key_variable, usd, rounds, jobs, suite, work, **models):
    if bool(relay) == bool(models["teacher_url"]):
        raise click.UsageError("Give either --teacher-url or --relay.")
    models["teacher_url"] = models["teacher_url"] or f"http://127.0.0.1:{RELAY_PORT}"
    is_paid = not all(is_local(models[url]) for url in ("worker_url", "teacher_url"))
    if is_paid and not (usd > 0 and os.environ.get(key_variable or "")):
        raise click.UsageError("A paid model needs --usd, and a --key-variable that is set.")
    environment = isolated_environment(work / "home", models["teacher_url"])
    environment |= {"PATH": "/usr/local/bin:/usr/bin:/bin", "HARDWON_PYTHON": sys.executable}
    if is_paid:
        environment["ANTHROPIC_API_KEY"] = os.environ[key_variable]
    configure(Path(environment["HARDWON_HOME"]), usd, **models)
    options = [suite or write_suite(work), *PAPER, f"--rounds={rounds}", f"--jobs={jobs}"]

    # Side by side, one has the worker while the other waits for the teacher.
    with Relay(relay, RELAY_PORT) if relay else nullcontext(), ThreadPoolExecutor() as pool:
        ended = pool.map(partial(train, work, environment, options), ARMS)
        trainings = dict(zip(ARMS, ended, strict=True))
    for arm, result in trainings.items():
        save(result, results / arm)
    click.echo(f"\n{tables(trainings)}")


def is_local(url):
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def configure(store, usd, worker, worker_url, teacher, teacher_url):
    def role(model, url, **more):
        return {"model": model, "base_url": url, "free": is_local(url), **more}

    roles = dict.fromkeys(("maintainer", "proposer"), role(teacher, teacher_url, small=False))
    roles["replay"] = role(worker, worker_url, system_prompt=SYSTEM_PROMPT, tools=["Bash"])
    settings = {"learn": True, "daily_usd": usd or 2}
    settings |= {f"{name}.{key}": value for name in roles for key, value in roles[name].items()}
    lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    store.mkdir(mode=0o700, exist_ok=True)
    (store / "config.toml").write_text("".join(lines), encoding="utf-8")


def train(work, environment, options, arm):
    (project := work / "project").mkdir(exist_ok=True)
    command = [sys.executable, HARDWON, "train", *options, *ARMS[arm]]
    place = {"cwd": project, "env": environment, "stdin": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as process:
        for line in process.stdout:
            click.echo(f"{arm}: {line.rstrip()}")
    if process.returncode:
        raise click.ClickException(f"The training `{arm}` has stopped.")
    # A finished training runs nothing again.
    answer = subprocess.run([*command, "--json"], capture_output=True, check=True, **place)
    return Result.model_validate_json(answer.stdout)


def save(result, target):
    """What it learned, unedited, and a line for each run."""
    source = Path(result.folder)
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for folder in (source / name for name in ("skills", "wiki")):
        if folder.exists():
            shutil.copytree(folder, target / folder.name)
    runs = (Outcome.model_validate_json(path.read_bytes()) for path in source.glob("runs/*.json"))
    rows = (
        run.model_dump(include={"stage", "split", "task"})
        | run.attempt.model_dump(include={"passed", "steps"})
        for run in sorted(runs, key=lambda run: run.at)
    )
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (target / "runs.jsonl").write_text(lines, encoding="utf-8")


def tables(trainings):
    """The trainings share their runs with no skills."""
    scores = {arm: result.after for arm, result in trainings.items()}
    scores["none"] = trainings["full"].before
    lines = ["| Arm | Passed | 95% interval | Tokens a run |", "|---|---|---|---|"]
    for arm, score in scores.items():
        low, high = score.interval
        lines.append(
            f"| `{arm}` | {score.passed} of {score.runs} ({score.rate:.0%}) "
            f"| {low:.0%} to {high:.0%} | {score.tokens // score.runs:,} |"
        )
    lines.append("")
    for first, second in combinations(scores, 2):
        gain = Gain.of(scores[second], scores[first])
        rate, low, high = (f"{100 * value:+.0f}" for value in (gain.rate, *gain.interval))
        lines.append(f"{first} minus {second}: {rate} points (95%: {low} to {high})")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
