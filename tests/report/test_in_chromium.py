import pytest
from playwright.sync_api import expect

from hardwon.proposals import decisions
from hardwon.proposals.proposal import Change, Example, Proposal
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from hardwon.wiki.pages import Pattern, log, write_pattern
from support.memory import remember, skill
from support.traces import bash, note, prompt, record_session

HOSTILE = (
    "</pre></script><script>alert(1)</script><img src=http://127.0.0.1:9/a onerror=alert(1)>"
    "\"'{{ 7*7 }}\x1b[31m\u202eEND"
)
MARKDOWN = (
    "![shot](http://127.0.0.1:9/b.png) [out](http://127.0.0.1:9/bare-pytest.md) "
    "<http://127.0.0.1:9/d> [run](javascript:alert(1)) [file](../../secret.txt)\n\n"
    "| a | b |\n|--:|:-:|\n| 1 | 2 |\n\n<link rel=stylesheet href=//127.0.0.1:9/c>"
)


def shown(page):
    return page.locator("main > section:visible")


def follow(page, text, title):
    shown(page).get_by_role("link", name=text).first.click()
    expect(shown(page).locator("h1")).to_contain_text(title)


def visit_every_link(page):
    places = set(
        page.eval_on_selector_all("[href]:not(link)", "l => l.map(a => a.getAttribute('href'))")
    )
    for place in sorted(places):
        assert place.startswith("#")
        page.evaluate("place => { location.hash = place }", place)
        assert shown(page).get_attribute("id") == place[1:]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place
    return places


def test_clicking_from_a_mistake_to_its_pattern_its_rule_and_its_replays(learned, open_report):
    page = open_report()
    expect(page.get_by_text("holds excerpts of your sessions")).to_be_visible()

    follow(page, "3 times in 3 sessions", "pytest")
    chart = shown(page).get_by_role("img")
    assert chart.get_attribute("aria-label") == (
        "Made 3 times; first: 2025-03-03; last: 2025-03-04. p1 accepted 2025-03-10."
    )
    one, two = (bar.bounding_box() for bar in chart.locator("rect").all())
    assert two["height"] == pytest.approx(2 * one["height"], abs=0.5)
    assert one["x"] < two["x"] < chart.locator("circle").bounding_box()["x"]

    follow(page, "bare-pytest", "Runs pytest bare")
    follow(page, "the strategy", "Check")
    page.go_back()
    follow(page, "About run-check", "run-check")
    expect(shown(page)).to_contain_text("Handed over 1 time")
    follow(page, "p1", "new skill run-check")
    expect(shown(page).locator(".added").last).to_have_text("+Run `./check`.")
    left, right = (page.get_by_text(s, exact=True) for s in ("STEP-WITHOUT (failed)", "STEP-WITH"))
    assert left.bounding_box()["x"] < right.bounding_box()["x"]
    assert left.bounding_box()["y"] == right.bounding_box()["y"]

    page.get_by_role("navigation").get_by_text("Spending").click()
    expect(shown(page)).to_contain_text("$0.25 on this project")
    expect(shown(page)).to_contain_text("$0.75 in all")


def test_search_and_everything_else_by_keyboard(learned, open_report):
    page = open_report("#proposal/p2", color_scheme="light")
    expect(shown(page).locator(".removed")).to_have_text("-Run `./check`.")

    page.keyboard.type("/ωMEGA")
    expect(page.get_by_role("status")).to_have_text("1 page.")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("Check")
    page.keyboard.type("/(no [such")
    expect(page.get_by_role("status")).to_contain_text("No page")
    page.keyboard.press("Escape")

    page.keyboard.press("4")
    expect(page.locator("[aria-current]")).to_contain_text("Proposals")
    page.keyboard.type("jjjk")
    page.keyboard.press("Enter")
    expect(shown(page).locator("h1")).to_contain_text("p2")

    def paper():
        return page.evaluate("getComputedStyle(document.documentElement).backgroundColor")

    light = paper()
    page.keyboard.press("t")
    assert paper() == "rgb(21, 22, 24)" != light


def test_users_text_stays_text_on_every_page_of_a_dark_phone(learned, open_report):
    project, name = learned.project, 'a "b" <i> 100% #é'
    for session in ("h1", "h2"):
        failing = bash(f"tool --x {'y' * 300}", f"unknown flag: --x {HOSTILE}", True)
        record_session(project, session, prompt(HOSTILE), failing, bash("tool"), note(HOSTILE))
    text = f"{HOSTILE}\n\n{MARKDOWN}"
    remember(learned, skill(name, body=text, description=HOSTILE, errors=[HOSTILE]))
    attempt = Attempt(passed=False, steps=[HOSTILE])
    with project.change("Hostile") as files:
        write_pattern(files, Pattern(name=name, title=HOSTILE, text=text, evidence=[HOSTILE]))
        log(files, text)
        proposal = Proposal(
            level="generalist",
            name="generalist",
            summary=HOSTILE,
            changes=[Change(path="agents/generalist.md", after=text)],
            patterns=[name],
            example=Example(episode="h1/p1", failed=HOSTILE, user_said=HOSTILE),
            flags=[HOSTILE],
            trial=Trial(reason=HOSTILE, pairs=[Pair(task=HOSTILE, before=attempt, after=attempt)]),
        )
        decisions.submit(files, proposal)
    decisions.accept(project, proposal.id, reason=HOSTILE)

    page = open_report(color_scheme="dark", viewport={"width": 360, "height": 700})

    assert {"#generalist", "#logs", "#skill-impact", "#proposal/p3"} < visit_every_link(page)
    page.fill("#query", "<script>alert")
    expect(shown(page).locator("mark").first).to_have_text("<script>alert")
    assert page.locator("script").count() == page.locator("link").count() == 1
    assert page.locator("img, i, [onerror], [style]").count() == 0
    everything = page.locator("main").text_content()
    assert "{{ 7*7 }}\ufffdEND" in everything and "[image: shot] out (http://127" in everything


def test_an_empty_project_needs_no_script(world, open_report):
    page = open_report(java_script_enabled=False)
    expect(shown(page)).to_contain_text("No sessions are recorded yet")
    for link in page.get_by_role("navigation").get_by_role("link").all()[1:]:
        link.click()
        expect(shown(page).locator(".empty")).to_be_visible()
