"""The report and `why` on a year of data, in Chromium too.

.venv/bin/python bench/year.py --keep FOLDER && .venv/bin/python bench/report_speed.py FOLDER

It works on a copy of that store, to which it adds copies of the pages and proposals, and made-up
replays. Times are processor seconds, and each command's is also given as a multiple of `status`.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from playwright.sync_api import sync_playwright

SCRIPTS = Path(__file__).parents[1] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from hardwon.proposals.proposal import read_proposals, save  # noqa: E402
from hardwon.proposals.trial_record import Attempt, Pair  # noqa: E402
from hardwon.store.home import Home  # noqa: E402
from hardwon.wiki.pages import read_patterns, write_pattern  # noqa: E402

PAGES, PROPOSALS, PAIRS, STEPS = 400, 500, 10, 6


def pad(project):
    attempt = Attempt(passed=True, steps=["make test TARGET=billing/invoices VERBOSE=1"] * STEPS)
    pairs = [Pair(task=f"task-{n}", before=attempt, after=attempt) for n in range(PAIRS)]
    with project.change("Pad") as files:
        pages, proposals = read_patterns(files), read_proposals(files)
        for number, page in zip(range(len(pages), PAGES), cycle(pages)):
            write_pattern(files, page.model_copy(update={"name": f"{page.name}-{number}"}))
        for number, proposal in zip(range(max(PROPOSALS, len(proposals))), cycle(proposals)):
            proposal.trial.pairs = pairs
            copy = {"id": f"p{number + 1}", "status": "rejected"}
            save(files, proposal if number < len(proposals) else proposal.model_copy(update=copy))


def seconds(environment, project, *arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    command = [sys.executable, "-m", "hardwon", *arguments, "--project", project.root]
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return used() - before


def in_chromium(report, environment):
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium, env=environment).new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        steps = {
            "open": lambda: page.goto(report.as_uri(), timeout=300_000),
            "list the mistakes": lambda: page.keyboard.press("2"),
            "list the proposals": lambda: page.keyboard.press("4"),
            "first search": lambda: page.keyboard.type("/b"),
            "next letter": lambda: page.keyboard.type("i"),
        }
        before = 0
        for name, step in steps.items():
            step()
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            metrics = {
                m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
            }
            print(f"Chromium, {name}: {metrics['TaskDuration'] - before:.2f} s")
            before = metrics["TaskDuration"]


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        shutil.copytree(folder / "home/store", store, ignore=shutil.ignore_patterns("cache"))
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "HARDWON_HOME": str(store),
            "PYTHONPATH": str(SCRIPTS),
        }
        [project] = Home(store).projects()
        pad(project)
        print(f"{len(os.listdir(project.raw)):,} sessions, {PAGES} pages, {PROPOSALS} proposals")
        times = {
            "report, with no cache": seconds(environment, project, "report"),
            "report": seconds(environment, project, "report"),
            "why": seconds(environment, project, "why", "p1"),
        }
        status = seconds(environment, project, "status")
        for name, taken in times.items():
            print(f"{name}: {taken:.2f} s, {taken / status:.1f} times `status`")
        report = project.cache / "report.html"
        print(f"The file has {report.stat().st_size / 1e6:.1f} MB")
        in_chromium(report, environment)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
