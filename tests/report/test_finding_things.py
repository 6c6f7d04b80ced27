"""The search, and the ways back, in a real browser."""

import pytest
from playwright.sync_api import expect

from hardwon.mistakes.survey import read_survey
from support.traces import bash, fails, prompt, record_session
from support.upkeep import accepted, ago

SMALL = {"width": 1000, "height": 400}


@pytest.fixture
def often(world):
    """The address of a mistake that was made in twelve ways, the oldest of them three times."""
    for session, number in enumerate([0, 0, *range(12)]):
        wrong = fails(f"pytest tests/test_part{number}.py", "Run the tests with ./check")
        steps = prompt("Run the tests"), wrong, bash("./check", "3 passed")
        record_session(world.project, f"s{session}", *steps, at=ago(40 - session))
    [group] = read_survey(world.project).groups()
    return f"#mistake/{group.id}"


def shown(page):
    return page.locator("main > section:visible")


def test_a_mistakes_page_has_every_time_and_the_search_leads_to_the_oldest(often, open_report):
    page = open_report(often, viewport=SMALL)
    assert shown(page).locator(".when time").count() == 14
    expect(shown(page).locator(".example:visible")).to_have_count(5)
    expect(shown(page).locator(".earlier > summary")).to_have_text("9 more times")
    expect(shown(page).locator(".example").last).to_contain_text("3 times, last on")

    page.fill("#query", "test_part0")
    page.keyboard.press("Enter")
    expect(shown(page).get_by_text("pytest tests/test_part0.py")).to_be_in_viewport()


def test_a_phrase_in_quotation_marks_is_found_as_it_stands(learned, open_report):
    page = open_report()
    for typed in (
        '"it guesses"',
        "“It  guesses”",
        "'it guesses'",
        '"it guesses',
        'see "it guesses"',
    ):
        page.fill("#query", typed)
        expect(page.locator("#results b"), typed).to_have_text(["Runs pytest bare"])
    page.fill("#query", '"run `./check`."')
    expect(page.locator("#results a[href='#skill/run-check'] mark")).to_have_text("Run ./check.")
    page.fill("#query", '"guesses it"')
    expect(page.get_by_role("status")).to_contain_text("No page")


@pytest.mark.parametrize("typed", ["pytest", ""])
def test_the_arrows_leave_the_search_box_and_return_to_it(learned, open_report, typed):
    page = open_report()
    page.fill("#query", typed)
    page.keyboard.press("ArrowDown")
    expect(shown(page).locator("a.row").first).to_be_focused()
    page.keyboard.press("ArrowUp")
    expect(page.locator("#query")).to_be_focused()
    expect(page.locator("#query")).to_have_value(typed)


def test_back_and_forward_come_to_where_the_page_was_last_left(world, often, open_report):
    accepted(world.project)
    page = open_report(often, viewport=SMALL)

    def top():
        frames = "done => requestAnimationFrame(() => requestAnimationFrame(() => done(scrollY)))"
        return page.evaluate(f"new Promise({frames})")

    def go(step, place):
        step()
        expect(shown(page)).to_have_id(place[1:])
        page.wait_for_function(
            "() => document.title.startsWith(document.activeElement.textContent)"
        )
        return top()

    def scroll(to):
        page.evaluate(f"scrollTo(0, {to})")
        assert top() == to

    scroll(100)
    go(
        lambda: shown(page).locator("[href='#skill/a-rule']").dispatch_event("click"),
        "#skill/a-rule",
    )
    scroll(250)
    assert go(page.go_back, often) == 100
    scroll(600)
    assert go(page.go_forward, "#skill/a-rule") == 250
    assert go(page.go_back, often) == 600

    page.fill("#query", "check")
    page.go_forward()
    expect(page.locator("#query")).to_have_value("")
    page.go_back()
    expect(page.locator("#query")).to_have_value("check")
