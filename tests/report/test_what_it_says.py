"""What a reader takes from each page, in a real browser."""

import re
from datetime import date
from typing import get_args

import pytest
from playwright.sync_api import expect

from hardwon.memory.commands import Command, command_path
from hardwon.mistakes.survey import read_survey
from hardwon.model.budget import Ledger
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Change, Check, Proposal
from hardwon.proposals.retiring import retire
from hardwon.proposals.trial_record import Trial
from hardwon.report.formats import adding_up
from hardwon.store.settings import Role
from hardwon.wiki.pages import Pattern, write_pattern
from support.memory import remember, skill
from support.proposals import submit_lesson
from support.routines import WORDINGS, shipped
from support.traces import wrong_test_command
from support.upkeep import accepted, ago

PHONE = {"width": 390, "height": 800}


def shown(page):
    return page.locator("main > section:visible")


def under(page, heading):
    return shown(page).locator(f"h2:has-text('{heading}') ~ .rows").first.locator("b")


def spend(world, role, usd):
    ledger = Ledger(world.home)
    ledger.settle(*ledger.reserve(role, world.project.name, usd), usd, tokens=1000)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_each_kind_of_work_has_its_own_colour_in_chart_and_legend(learned, open_report, theme):
    roles = get_args(Role)
    for role in roles:
        spend(learned, role, 0.1)
    page = open_report("#spending", color_scheme=theme)

    def style(selector, expression):
        return shown(page).locator(selector).evaluate(f"one => getComputedStyle{expression}")

    bars = [style(f"rect.{role}", "(one).fill") for role in roles]
    keys = [style(f".key.{role}", "(one, '::before').backgroundColor") for role in roles]
    assert bars == keys and len(set(bars)) == len(roles)
    expect(shown(page).locator("rect.reader")).to_contain_text("Reading your prompts: $0.10")


def test_spending_has_the_saving_and_no_small_amount_as_nothing(world, open_report):
    accepted(world.project)
    world.configure(learn=True)
    spend(world, "reader", 0.003)
    saved = shown(open_report("#spending")).locator(".saved")
    expect(saved).to_contain_text("what the rules saved. $0.003 was spent.")

    spend(world, "replay", 1.5)
    spend(world, "judge", 0.0001)
    costs = shown(open_report("#spending")).locator(".card > table td:last-child")
    expect(costs).to_have_text(["$0.003", "$1.500", "<$0.001"])
    assert adding_up([0.014, 0.014, 0]) == ["$0.02", "$0.01", "$0.00"]


def test_on_a_phone_a_table_shows_every_column_with_its_words_whole(world, open_report):
    row = (
        "| `packages/clickhouse` | `bun run test:integration` | Needs a running database | yes |\n"
    )
    head = '| Package | Command | *Notes* | Is "<b>" set |\n|-|-|-|-|\n'
    remember(world, skill("t", body=head + row))
    page = open_report("#skill/t", viewport=PHONE)
    broken = """cells => cells.flatMap(cell => {
        const text = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode();
        return [...text.data.matchAll(/\\w+/g)].filter(word => {
            const range = document.createRange();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return range.getClientRects().length > 1;
        }).map(String);
    })"""
    assert shown(page).locator("th, td").evaluate_all(broken) == []
    in_view = """cells => cells.filter(cell => cell.getBoundingClientRect().right <= innerWidth)
        .map(cell => JSON.parse(getComputedStyle(cell, "::before").content))"""
    headings = shown(page).locator("td").evaluate_all(in_view)
    assert headings == ["Package", "Command", "Notes", 'Is "<b>" set']
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_overview_leads_with_what_was_learned_and_explains_its_order(learned, open_report):
    remember(learned, *(skill(f"a{number}") for number in range(7)))
    accepted(learned.project, name="z-newest")
    page = open_report()
    assert under(page, "Rules in force").all_text_contents()[:3] == ["z-newest", "run-check", "a0"]
    expect(shown(page).locator("h2:has-text('costliest') + p")).to_contain_text("the most calls")


def test_it_says_why_a_project_does_not_learn(learned, open_report):
    def notices(place=""):
        return shown(open_report(place)).locator(".notice b").all_text_contents()

    assert notices() == []
    learned.project.pause()
    assert notices() == notices("#spending") == ["This project is paused."]
    learned.project.set_frozen(True)
    learned.configure(exclude=[str(learned.repo)])
    assert notices() == ["This project is excluded.", "This project is frozen."]


@pytest.mark.parametrize("place", ["#skill/run-check", "#pattern/bare-pytest"])
def test_links_come_before_the_occurrences(learned, open_report, place):
    with learned.project.change("Cite") as files:
        cited = {"mistakes": [read_survey(learned.project).groups()[0].id], "evidence": ["Once."]}
        write_pattern(files, Pattern(name="bare-pytest", title="Bare", text="Bare.", **cited))
    page = open_report(place)
    times = shown(page).get_by_role("heading", name=re.compile("Each time|Evidence"))
    links = [link.bounding_box()["y"] for link in shown(page).locator("a.row").all()]
    assert len(links) > 2 and max(links) < times.bounding_box()["y"]


def test_a_mistakes_card_says_what_became_of_its_rule(world, open_report):
    project = world.project
    for number in range(2):
        wrong_test_command(project, f"s{number}", at=ago(9 - number))

    def card():
        return " / ".join(shown(open_report()).locator(".grid .key").all_text_contents())

    assert card() == "No rule accepted"
    id = submit_lesson(project, "Check.", mistakes=[read_survey(project).groups()[0].id]).id
    assert card() == "p1 is waiting for you"
    decisions.reject(project, id)
    assert card().startswith("p1 rejected ")
    decisions.undo(project, accepted(project).id)
    assert card().startswith("p2 accepted, then undone ")
    accepted(project)
    assert re.fullmatch(r"p3 accepted [\d-]+", card())
    retire(project, "a-rule")
    assert card().endswith(" / Its rule is no longer in force")


def test_all_dates_are_written_as_the_wiki_writes_them(learned, open_report):
    text = open_report().locator("main").text_content()

    assert not re.findall(r"\d [A-Z][a-z]{2} 20\d\d", text)
    for dated in ("2025-03-03 · session s1", "accepted 2025-03-10", "session since 2025-03-10"):
        assert dated in text
    assert f"on {date.today()}." in text


def test_a_routine_leads_to_its_command_which_is_no_rule(world, open_report):
    project = world.project
    for number in range(4):
        shipped(project, number)
    [routine] = read_survey(project).routines()
    text = Command(name="ship", description="Open a pull request", body="1. Push.").render()
    proposal = Proposal(
        level="command",
        action="routine",
        name="ship",
        summary="You asked for these steps 4 times.",
        changes=[Change(path=command_path("ship"), after=text)],
        mistakes=[routine.id],
        checks=[Check(episode="s1/p2"), Check(episode="s2/p2", missed="The label.")],
        trial=Trial(reason="It would have served 1 of 2 times.", finished=True),
    )
    with project.change("Offer") as files:
        decisions.submit(files, proposal)
    decisions.accept(project, proposal.id)

    page = open_report()
    expect(shown(page)).to_contain_text("0 rules in force")
    expect(under(page, "Your commands")).to_have_text(["/ship"])
    page.fill("#query", f'"{WORDINGS[0]}"')
    page.keyboard.press("Enter")
    expect(shown(page).locator(".when time")).to_have_count(4)
    under(page, "Its command").click()
    expect(shown(page)).to_contain_text("You have not used it yet.")
    expect(shown(page)).not_to_contain_text("told")
    under(page, "Revisions").click()
    expect(shown(page).locator(".tag")).to_contain_text(["A routine", "Accepted"])
    expect(shown(page).locator("h2:text('The check') ~ .example")).to_contain_text(
        ["It would have served.", "Missed The label."]
    )
    expect(shown(page).locator("figcaption")).to_have_text(".claude/skills/ship/SKILL.md")
    expect(shown(page)).not_to_contain_text(re.compile("Untested|to test"))
