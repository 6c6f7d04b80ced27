"""Help leads with what a user needs every day, and still lists the rest."""

import re

import click
import pytest

from hardwon.cli.main import cli
from support.world import PLUGIN

pytestmark = pytest.mark.no_model

EVERYDAY = ["mistakes", "remember", "review", "skills", "undo", "status"]


@pytest.mark.parametrize("asked", ["help", "--help"])
def test_in_a_terminal(world, asked):
    text = world.hardwon(asked).stdout

    listed = re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)
    context = click.Context(cli)
    shown = [n for n in cli.list_commands(context) if not cli.get_command(context, n).hidden]
    assert listed[:6] == EVERYDAY
    assert sorted(listed) == shown
    assert "--version" in text


def test_as_a_slash_command(world):
    fields = {"command_name": "hardwon:help", "command_args": ""}
    text = world.hook("UserPromptExpansion", **fields)["reason"]

    listed = re.findall(r"/hardwon:([a-z]+)  ", text)
    assert listed[:6] == EVERYDAY
    assert sorted(listed) == sorted(folder.name for folder in (PLUGIN / "skills").iterdir())
