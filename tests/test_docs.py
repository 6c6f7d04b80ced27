"""The reference pages say what the code does."""

import json
import re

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
        (DOCS / "commands.md").read_text(),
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
        r"^\| `([a-z_.]+)` \| `(.*?)` \|", (DOCS / "settings.md").read_text(), re.MULTILINE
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
        assert f"${usd:.2f}" in (DOCS / "costs.md").read_text()


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in [PLUGIN / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    for page in DOCS.glob("*.md"):
        assert f"(docs/{page.name})" in (PLUGIN / "README.md").read_text()
