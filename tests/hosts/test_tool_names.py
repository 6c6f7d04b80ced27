"""Only `hosts/` knows what a host calls its tools."""

import ast
import re

import pytest

from hardwon import hosts
from hardwon.hosts.claude_code import KINDS, MCP_PREFIX
from support.world import PLUGIN

PACKAGE = PLUGIN / "scripts/hardwon"
# These start Claude Code, and offer it tools by name or script its calls.
OFFERING = {
    "demo/replies.py",
    "demo/sample_project.py",
    "gate/dry/real_tools.py",
    "gate/dry/replay.py",
    "gate/replay.py",
    "model/ask.py",
    "sandbox/claude_launcher.py",
    "sandbox/self_test.py",
}
_NAME = "|".join(KINDS)
# Many names are English words too, so one counts where it is no part of a sentence.
SPELLED = re.compile(rf"(?:^|[|,=])(?:{_NAME})(?:$|[|,(])|\b(?:{_NAME}) tool\b|{MCP_PREFIX}")


def spelled_in(source):
    tree = ast.parse(source)
    comments = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    skipped = comments | {function.returns for function in functions}
    texts = (n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in skipped)
    return [text for text in texts if isinstance(text, str) and SPELLED.search(text)]


@pytest.mark.parametrize(
    ("source", "is_found"),
    [
        ('call.tool == "Bash"', True),
        ('tool = "Edit|Write"', True),
        ('rule = f"Read({path})"', True),
        ('say("Use the Skill tool.")', True),
        ('say("Read it first.")', False),
    ],
)
def test_a_name_is_told_from_a_word(source, is_found):
    assert bool(spelled_in(source)) == is_found


def test_no_other_source_file_spells_one():
    files = {str(path.relative_to(PACKAGE)): path for path in PACKAGE.rglob("*.py")}
    found = {
        name: texts
        for name, path in files.items()
        if not name.startswith("hosts/") and (texts := spelled_in(path.read_text(encoding="utf-8")))
    }
    assert {name: found[name] for name in found.keys() - OFFERING} == {}
    assert found.keys() == OFFERING


def test_the_script_before_a_call_agrees_with_the_table():
    script = (PLUGIN / "hooks/before-call.sh").read_text(encoding="utf-8")

    def noted_as(step):
        return {*re.search(rf"([\w |]+)\) printf '{step}\\t", script)[1].replace("|", " ").split()}

    assert noted_as("edit") == {*hosts.names_of(*hosts.EDITING).split("|")}
    assert noted_as("shell") == {*hosts.names_of("shell").split("|")}
    assert re.findall(r"""\*'"([A-Z]\w+)"'\*""", script) == hosts.names_of("list").split("|")
    assert all(f"{field}:*" in script for field in hosts.PATH_FIELDS)
