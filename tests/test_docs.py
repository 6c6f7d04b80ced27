"""The reference pages say what the code does."""

import json
import re
from pathlib import Path

import click

from hardwon.cli.main import cli
from hardwon.gate.judge import JUDGE_USD
from hardwon.mistakes.reader import READER_USD
from hardwon.proposals.comparer import COMPARER_USD
from hardwon.proposals.diagnosis import DIAGNOSIS_USD
from hardwon.proposals.proposer import PROPOSER_USD
from hardwon.proposals.reviser import REVISER_USD
from hardwon.routines.writer import WRITER_USD
from hardwon.store.settings import Settings
from hardwon.wiki.maintainer import MAINTAINER_USD
from support.world import PLUGIN

DOCS = PLUGIN / "docs"
REFERENCE = DOCS / "reference"
PAGES = [PLUGIN / "README.md", PLUGIN / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def commands(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if not command.hidden:
            yield prefix + name, command
            if isinstance(command, click.Group):
                yield from commands(command, f"{name} ")


def test_the_command_reference_has_every_command_option_and_slash_command():
    rows = re.findall(
        r"^\| (/?) ?\| `([a-z]+(?: [a-z]+)?)(.*?)` \|",
        (REFERENCE / "commands.md").read_text(),
        re.MULTILINE,
    )

    documented = {name: set(re.findall(r"--[a-z-]+", usage)) for _, name, usage in rows}
    real = {
        name: {flag for p in command.params for flag in p.opts if flag.startswith("--")}
        - {"--project", "--json"}
        for name, command in commands(cli)
    }
    assert documented == real
    slashed = {name.split()[0] for slash, name, _ in rows if slash}
    assert slashed == {folder.name for folder in (PLUGIN / "skills").iterdir()}


def test_the_settings_reference_has_every_setting_with_its_default():
    rows = re.findall(
        r"^\| `([a-z_.]+)` \| `(.*?)` \|", (REFERENCE / "settings.md").read_text(), re.MULTILINE
    )
    assert {name: json.loads(default) for name, default in rows} == Settings().flat()


def test_the_page_on_costs_has_the_amounts_that_are_reserved():
    amounts = (MAINTAINER_USD, DIAGNOSIS_USD, PROPOSER_USD)
    for usd in (
        READER_USD,
        JUDGE_USD,
        COMPARER_USD,
        REVISER_USD,
        WRITER_USD,
        *amounts,
        sum(amounts),
    ):
        assert f"${usd:.2f}" in (REFERENCE / "costs.md").read_text()


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link: str, start: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_and_their_anchors_lead_somewhere():
    broken = [
        f"{page.relative_to(PLUGIN)}: {link}"
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
        if not leads_somewhere(link, page)
    ]
    assert broken == []


def test_the_pages_that_code_and_messages_name_are_there():
    named = {
        link
        for folder in ("scripts", "hooks", "skills")
        for file in (PLUGIN / folder).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
        for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text(errors="replace"))
    }
    assert named
    assert [link for link in named if not leads_somewhere(link, PLUGIN / "README.md")] == []


def test_the_readme_lists_every_page():
    readme = (PLUGIN / "README.md").read_text()
    pages = [page.relative_to(PLUGIN) for page in DOCS.rglob("*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []
