"""Whether Hardwon helps a real model: six arms on small projects with traps.

\b
  .venv/bin/python bench/real_model --results my-results
  .venv/bin/python bench/real_model --results my-results --model claude-haiku-4-5 \\
      --base-url https://api.anthropic.com --key-variable MY_KEY --usd 5

The arms are `none`; `notes`, where the model adds its own lesson to CLAUDE.md after each failure;
`hardwon`, which accepts a proposal if the gate says `better` or `checked`, or could not replay it;
`untested`, which takes all of `hardwon`'s proposals; `no-tripwires`, which is `hardwon` without
them; and `oracle`, with the skills in `projects/`. Run the same command again to carry on.
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))

import click

from hardwon.errors import HardwonError
from hardwon.model.scripted import isolated_environment
from hardwon.sandbox.self_test import sandbox_fault
from real_model.arms import ARMS, Arm, Results, read
from real_model.learning import Endpoint
from real_model.suite import AGENT_PATH, SPLITS, projects
from real_model.tables import tables

_NAMES = [project.name for project in projects()]
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--results", "folder", type=_FOLDER, required=True, help="Where runs are saved.")
@click.option("--base-url", default="http://127.0.0.1:8089", help="A Messages API.")
@click.option("--model", default="smollm3-3b")
@click.option("--key-variable", help="The name of the variable that holds the endpoint's key.")
@click.option("--usd", default=0.0, help="For a paid model: what learning may cost a project.")
@click.option("--split", type=click.Choice(SPLITS), default="test", help="Run after training.")
@click.option("--passes", type=click.IntRange(1, 4), default=4, help="Training tasks of each kind.")
@click.option("--arm", "arms", type=click.Choice(ARMS), multiple=True, default=ARMS)
@click.option("--project", "names", type=click.Choice(_NAMES), multiple=True, default=_NAMES)
@click.option("--work", type=_FOLDER, default="/tmp/hardwon-bench", help="For homes and stores.")
def main(
    folder: Path,
    base_url: str,
    model: str,
    key_variable: str | None,
    usd: float,
    split: str,
    passes: int,
    arms: tuple[str, ...],
    names: tuple[str, ...],
    work: Path,
) -> None:
    if bool(key_variable) != (usd > 0) or (key_variable and not os.environ.get(key_variable)):
        raise click.UsageError("A paid model needs --usd, and a --key-variable that is set.")
    results = Results(folder)
    if other := {row["model"] for row in read(results.runs)} - {model}:
        raise click.UsageError(f"{folder} holds runs of {other.pop()}. Choose other --results.")
    if not results.runs.exists() and any(work.glob("hardwon-*")):
        raise click.UsageError(f"{work} holds an earlier run's stores. Delete it, or use --work.")
    folder.mkdir(parents=True, exist_ok=True)
    _isolate(work, base_url, os.environ[key_variable] if key_variable else "")

    endpoint = Endpoint(base_url, model, usd)
    chosen = [project for project in projects() if project.name in names]
    try:
        if fault := sandbox_fault():
            raise HardwonError(fault)
        for arm in (Arm(n, p, endpoint, work, results) for n in arms for p in chosen):
            arm.train(passes)
            if split != "train":
                arm.evaluate(split)
    except HardwonError as error:
        raise click.ClickException(f"{error}\nRun the same command to carry on.") from error
    click.echo(f"\n{tables(results, split)}")


def _isolate(work: Path, base_url: str, key: str) -> None:
    """The SDK hands on this process's environment, so nothing of the user's may stay in it."""
    environment = isolated_environment(work / "home", base_url)
    environment |= {"PATH": AGENT_PATH, "HARDWON_PYTHON": sys.executable}
    os.environ.clear()
    os.environ.update(environment | ({"ANTHROPIC_API_KEY": key} if key else {}))


if __name__ == "__main__":
    main()
