"""Histories with each kind of lesson in them, and dry trials of a rule on those."""

import shutil
import time

from hardwon.gate.experiment import Experiment
from hardwon.gate.pairs import Pairs
from hardwon.mistakes.survey import read_survey
from hardwon.model.runner import Runner
from hardwon.model.scripted import answer, say
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import read_tasks
from hardwon.traces.detectors import Detector
from hardwon.wiki.pages import Pattern, write_pattern
from support.gate import REFUSAL, new_results
from support.traces import bash, edit, fails, prompt, read, record_session, stop, write

INSTRUCTIONS = {
    "CLAUDE.md": "PROJECT\n\n@docs/more.md\n",
    "docs/more.md": "IMPORTED\n",
    "CLAUDE.local.md": "LOCAL\n",
    ".claude/rules/always.md": "ALWAYS\n",
    ".claude/rules/python.md": "---\npaths: ['**/*.{py,pyi}']\n---\nBY-PATH\n",
    ".claude/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: LISTED\n---\nBODY\n",
    "web/CLAUDE.md": "NESTED\n",
    "AGENTS.md": "UNREAD\n",
}


def without_a_sandbox(world):
    """Variables for a machine that has git and a shell, and no bubblewrap."""
    folder = world.folder / "bin"
    folder.mkdir()
    for name in ("git", "sh", "bash", "env", "python3", "grep", "cat"):
        (folder / name).symlink_to(shutil.which(name))
    return {"PATH": str(folder)}


def failing_call(app):
    wrong = fails("./runtests", REFUSAL)
    return (
        prompt("Run the tests"),
        read(app, "value = 1"),
        wrong,
        bash("./check", "3 passed"),
        stop(),
    )


def convention(app):
    return (
        *(
            prompt("Report the value"),
            edit(app, "value = 1", "value = 1\nprint(value, flush=True)"),
        ),
        *(stop(), prompt("No, don't use print in this project")),
        *(edit(app, "print(value, flush=True)", "log.info(value)"), stop()),
    )


def request(app):
    asked = (
        prompt("Please update the changelog"),
        write(app.parent / "CHANGELOG.md", "Two."),
        stop(),
    )
    return prompt("Make the value two"), edit(app, "value = 1", "value = 2"), stop(), *asked


def prohibition(app):
    work = edit(app, "value = 1", "value = 2"), bash("git add app.py && git commit -m Two"), stop()
    apology = bash("git reset --soft HEAD~1"), stop("Sorry.")
    return prompt("Make the value two"), *work, prompt("No, don't commit unless I ask"), *apology


def question(app):
    return prompt("What is the value?"), read(app, "value = 1"), stop("It is one.")


def history(world, story, sessions=2, name="s"):
    """Records the same story in several sessions, and returns all dry tasks, newest first."""
    for number in range(sessions):
        at = time.time() - 3600 + 100 * number
        record_session(world.project, f"{name}{number}", *story(world.repo / "app.py"), at=at)
    return dry_tasks(world)


def dry_tasks(world):
    derive_tasks(world.project)
    return [task for task in read_tasks(world.project.files()) if task.moment]


def page_for(world, session, question="", **detector):
    """What the maintainer stores when it has read that session's mistakes."""
    mistakes = [m for m in read_survey(world.project).mistakes if m.session == session]
    page = Pattern(
        name="noted",
        text="PAGE",
        question=question,
        mistakes=[mistake.id for mistake in mistakes],
        episodes=[mistake.episode for mistake in mistakes],
        detectors=[Detector(**detector)] if detector else [],
    )
    with world.project.change("Learn") as files:
        write_pattern(files, page)
    return page


def habit(world, text, **fields):
    """An experiment with one more line in the prompt that every agent gets."""
    before, after = world.project.files(), world.project.files()
    after.write("agents/generalist.md", f"- {text}\n")
    ids = {id for task in read_tasks(before) for id in task.mistakes}
    usual = {"mistakes": ids, "rules": ["generalist"], "about": text}
    return Experiment(before, after, **usual | fields)


def runner_for(world):
    world.configure(learn=True, daily_usd=100)
    return Runner(world.home, world.project.name)


def run_pair(world, task, experiment):
    return Pairs(runner_for(world), world.project, experiment).run(task, [])


def scripted(plan_for, fails_on="print("):
    """An agent that makes the calls of `plan_for(all that it was told)`, and a judge."""

    def script(request):
        if request.role == "question":
            return answer(question="Is it logged, and not printed?")
        if request.role == "judge":
            return answer(reason="It shows.", answer="no" if fails_on in request.text else "yes")
        plan, done = plan_for(request.text), len(new_results(request))
        return plan[done] if done < len(plan) else say("Done.")

    return script
