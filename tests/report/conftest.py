import shutil
from datetime import datetime

import pytest
from playwright.sync_api import sync_playwright

from hardwon.memory.skills import skill_path
from hardwon.mistakes.survey import read_survey
from hardwon.model.budget import Ledger
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Change, Example, Proposal, save
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from hardwon.wiki.pages import Pattern, log, write_pattern
from support.memory import skill
from support.traces import bash, handover, prompt, record_session, wrong_test_command


def march(day):
    return datetime(2025, 3, day, 12).timestamp()


@pytest.fixture
def learned(world):
    """A mistake made on 3, 4 and 4 March; p1 cures it from 10 March; p2, a revision, waits."""
    project = world.project
    for number, day in enumerate((3, 4, 4), 1):
        wrong_test_command(project, f"s{number}", at=march(day) + number * 60)
    later = handover("run-check"), prompt("Run the tests"), bash("./check", "3 passed")
    record_session(project, "s4", *later, at=march(16))
    [group] = read_survey(project).groups()
    cites = {"mistakes": [group.id], "episodes": ["s1/p1", "s2/p1"]}
    pair = Pair(
        task="rounding",
        before=Attempt(passed=True, recurred=True, steps=["STEP-WITHOUT (failed)"]),
        after=Attempt(passed=True, steps=["STEP-WITH"]),
    )
    first, second = (skill("run-check", body=f"Run `./check`.{more}") for more in ("", " Twice."))

    def lesson(before, after, **fields):
        change = Change(path=skill_path("run-check"), before=before, after=after)
        about = {"level": "skill", "name": "run-check", "summary": "It runs pytest directly."}
        example = Example(**group.example.model_dump())
        evidence = {"patterns": ["bare-pytest"], "example": example, **cites}
        return Proposal(changes=[change], **about, **evidence, **fields)

    with project.change("Learn") as files:
        text = "# Runs pytest bare\n\nIt guesses. See [the strategy](check-first.md)."
        write_pattern(
            files, Pattern(name="bare-pytest", title="Runs pytest bare", text=text, **cites)
        )
        write_pattern(
            files, Pattern(name="check-first", kind="strategy", title="Check", text="Ωmega")
        )
        log(files, "Wrote [bare-pytest](patterns/bare-pytest.md).")
        trial = Trial(verdict="checked", reason="It won its replay.", pairs=[pair])
        decisions.submit(files, lesson(None, first.render(), trial=trial, created=march(9)))
    accepted = decisions.accept(project, "p1")
    with project.change("Revise") as files:
        save(files, accepted.model_copy(update={"decided": march(10)}))
        decisions.submit(files, lesson(first.render(), second.render()))
    world.configure(learn=True)
    ledger = Ledger(world.home)
    for name, usd in ((project.name, 0.25), ("another", 0.5)):
        ledger.settle(*ledger.reserve("replay", name, usd), usd, tokens=1000)
    return world


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """For a module only: while Playwright runs, its event loop would be in the way of the SDK's."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH (Debian: apt-get install chromium)."
    home = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, env=home)


@pytest.fixture
def open_report(world, browser):
    """Opens a fresh report. The test fails if it logs, throws, or asks for anything but itself."""
    faults, contexts = [], []

    def open_(place="", **options):
        address = f"file://{world.json('report')['path']}"
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.endswith("/report.html") or faults.append(r.url))
        page.goto(address + place)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []
