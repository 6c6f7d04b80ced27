"""The report of a project with a past, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from hardwon.model.budget import Ledger
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Example
from hardwon.proposals.retiring import retire
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from support.proposals import submit_lesson
from support.traces import bash, wrong_test_command
from support.upkeep import accepted, ago, other_work


@pytest.fixture
def weeks(world):
    """Ten weeks of one mistake with its rule, and others that were retired, undone or rejected."""
    project = world.project
    for number in range(20):
        wrong_test_command(project, f"s{number}", at=ago(70 - 2 * number))
    rule = accepted(project, days=31, summary="It runs `pytest`.")
    for session, seconds in (("just-before", -20), ("just-after", 5)):
        wrong_test_command(project, session, at=rule.decided + seconds)
    other_work(project, 14, bash("./check", "3 passed"))
    accepted(project, "Old.", days=50, name="old")
    retire(project, "old")
    decisions.undo(project, accepted(project, "Oops.", name="oops").id)
    accepted(project, "Be brief.", level="generalist", mistakes=[], detectors=[])
    lost = Pair(task="t", before=Attempt(passed=True), after=Attempt(passed=False, steps=["LOST"]))
    claim = Example(episode="s1/p1", kind="disputed", failed="All tests pass.")
    fields = {"mistakes": rule.mistakes, "trial": Trial(pairs=[lost]), "example": claim}
    decisions.reject(project, submit_lesson(project, "No.", level="generalist", **fields).id)
    world.configure(learn=True, daily_usd=9_000)
    ledger = Ledger(world.home)
    for role, usd in (("reader", 0.014), ("proposer", 0.014), ("replay", 1234.014)):
        ledger.settle(*ledger.reserve(role, project.name, usd), usd, tokens=12_345_678)
    return rule


def shown(page):
    return page.locator("main > section:visible")


def bars(page):
    titles = shown(page).locator("rect title").all_text_contents()
    return [(int(title.partition(",")[0]), title) for title in titles]


def test_each_chart_has_its_records_total_and_spending_the_ledgers(weeks, open_report):
    page = open_report()
    expect(shown(page).locator(".saved")).to_contain_text("avoided; $1,234.04 was spent")
    expect(shown(page).locator(".grid")).to_contain_text("22 calls wasted")
    for name, state in (("a-rule", "In force"), ("old", "Retired")):
        page.evaluate(f"location.hash = 'skill/{name}'")
        expect(shown(page).locator(".tags")).to_contain_text(state)
        counted = sum(map(int, shown(page).locator(".rates b").all_text_contents()))
        listed = shown(page).locator(".when time").count()
        assert sum(n for n, _ in bars(page)) == counted == listed == 22
    page.evaluate("location.hash = 'skill/oops'")
    expect(shown(page).locator(".tags")).to_contain_text("Undone")

    page.evaluate("location.hash = 'spending'")
    expect(shown(page)).to_contain_text("$1,234.04 on this project")
    for table in shown(page).locator("table").all():
        amounts = re.findall(r"\$([\d,]+)\.(\d\d)\b", table.text_content())
        assert sum(int(f"{a}{b}".replace(",", "")) for a, b in amounts) == 123_404


def test_nothing_misleads(weeks, open_report):
    page = open_report("#skill/a-rule")
    assert [n for n, title in bars(page) if "after the rule" in title] == [1]
    page.evaluate(f"location.hash = 'mistake/{weeks.mistakes[0]}'")
    against = shown(page).locator("h2:text('Rules against it') + .rows")
    expect(against.locator("b")).to_have_text(["a-rule"])
    page.evaluate("location.hash = 'proposal/p6'")
    expect(shown(page).locator("dt").first).to_have_text("It claimed")
    expect(shown(page).locator(".pair .lost")).to_be_visible()
    expect(shown(page).get_by_text("LOST", exact=True)).to_be_visible()
    page.evaluate("location.hash = 'proposal/p1'")
    expect(shown(page).locator(".lead code")).to_have_text("pytest")


def test_back_the_theme_and_an_unknown_address(weeks, open_report):
    page = open_report("#skill/a-rule", viewport={"width": 1000, "height": 400})
    link = shown(page).locator("a.row").last
    link.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    link.click()
    page.go_back()
    expect(link).to_be_in_viewport()
    assert scrolled > 0

    page.fill("#query", "oops")
    page.locator("#results a").first.click()
    page.go_back()
    expect(page.locator("#results mark").first).to_be_visible()
    expect(page.locator("#query")).to_have_value("oops")

    page.click("#theme")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.evaluate("location.hash = 'skill/gone'")
    expect(page.get_by_role("alert")).to_contain_text("no page at that address")


def test_no_number_breaks_on_a_narrow_phone(weeks, open_report):
    page = open_report("#spending", viewport={"width": 320, "height": 600})
    lines = """cells => cells.map(cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return range.getClientRects().length + (cell.scrollWidth > cell.clientWidth);
    })"""
    numbers = shown(page).locator(".figures b, .card > table td + td")
    counts = dict(zip(numbers.all_text_contents(), numbers.evaluate_all(lines), strict=True))
    assert len(counts) > 5 and [text for text in counts if counts[text] != 1] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
