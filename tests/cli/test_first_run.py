"""From a history to rules in force: the list, the walk after an import, and the first `learn`."""

import os
import re
from pathlib import Path

import click
import pytest

from hardwon.loop.next_failure import next_failure
from hardwon.mistakes.survey import read_survey
from hardwon.wiki.pages import Pattern, write_pattern
from support.memory import in_force
from support.roles import roles
from support.traces import bash, fails, prompt, record_session, stop, wrong_test_command
from support.transcripts import START, Transcript
from support.upkeep import ago

PYTHON = "Do not run `python`: there is no such command here. Use `python3`."
FLAG = "Do not run `cat -A`: there is no such flag here."
MISSING = "Exit code 127\nbash: line 1: python: command not found"
no_model = pytest.mark.no_model


def save_history(world, repo=None, sessions=(1, 2)):
    folder = Path(world.env["CLAUDE_CONFIG_DIR"], "projects/app")
    for n in sessions:
        one = Transcript(repo or world.repo, at=START + n * 86_400).user(f"Fix bug number {n}")
        for _ in range(2):
            one.bash(f"python -m pytest t{n}.py", MISSING, is_error=True)
            one.bash(f"python3 -m pytest t{n}.py", "3 passed")
        one.bash(f"cat -A t{n}.py", "Exit code 1\ncat: illegal option -- A", is_error=True)
        one.assistant("Done.").save(folder)
    return folder


def slash(world, name, typed=""):
    fields = {"command_name": f"hardwon:{name}", "command_args": typed}
    text = world.hook("UserPromptExpansion", **fields)["reason"]
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", text).split())


def turned_back(world, command):
    answer = world.hook("PreToolUse", tool_name="Bash", tool_input={"command": command})
    return answer.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


@no_model
def test_one_key_keeps_or_skips_each_and_a_second_import_asks_nothing(world):
    save_history(world)

    screen = world.in_terminal("import", presses="kas")

    assert "fired 2 times: 2 rightly" in " ".join(click.unstyle(screen).split())
    assert in_force(world) == [PYTHON]
    assert turned_back(world, "python x.py") and not turned_back(world, "python3 x.py")
    save_history(world, sessions=[3])
    assert "Suggests" not in world.in_terminal("import")
    assert FLAG in world.hardwon("mistakes").stdout


@no_model
def test_other_words_are_shown_before_they_are_kept_and_quitting_skips_nothing(world):
    save_history(world)
    editor = world.folder / "editor"
    editor.write_text('#!/bin/sh\necho "Always write python3." > "$1"\n')
    editor.chmod(0o755)

    screen = world.in_terminal("import", presses="ekq", env={"EDITOR": str(editor)})

    assert "Always write python3." in screen and in_force(world) == ["Always write python3."]
    assert "suggests \x1b[1m1 rule" in world.in_terminal("import", presses="q")


@no_model
def test_install_goes_through_the_projects_that_it_imported(world):
    world.git("init", "--quiet", other := world.folder / "other")
    save_history(world, other)

    world.in_terminal("install", presses=["s", "k", "r", "n\n"])

    assert [s["name"] for s in world.json("skills", cwd=other)] == ["do-not-run-cat-a"]
    assert in_force(world) == []


@no_model
def test_nothing_is_asked_and_no_bar_is_drawn_for_a_program(world):
    save_history(world)
    for command in ("import", "install", "mistakes"):
        assert "\x1b" not in world.in_terminal(command, "--json")
    assert "keep" not in world.hardwon("import").stdout.split()
    assert world.json("mistakes")[0]["suggested_rule"] == PYTHON


@no_model
def test_a_slash_import_gives_the_command_that_keeps_each(world):
    save_history(world)
    first, _ = re.findall(r"/hardwon:remember (--from \w+)", slash(world, "import"))

    assert "/hardwon:accept p2" in slash(world, "remember", first)
    slash(world, "accept")
    slash(world, "remember", "--from 2")

    assert sorted(in_force(world)) == [FLAG, PYTHON] and turned_back(world, "python x.py")


@no_model
def test_a_long_slash_import_shows_them_with_a_later_prompt(world):
    os.truncate(padding := Transcript(world.repo).save(save_history(world)), 100_000_001)
    assert "in the background" in slash(world, "import")
    world.settle()
    padding.unlink()
    assert FLAG in (world.project.cache / "news").read_text()


@no_model
def test_a_number_means_the_list_that_was_last_shown(world):
    world.hardwon("import", save_history(world))
    assert "remember --from N" in world.hardwon("mistakes").stdout.splitlines()[-1]

    world.hardwon("remember", "--from", "1")

    assert world.json("mistakes")[0]["suggested_rule"] == FLAG  # The order has changed.
    assert world.json("why", "1")["rule"] == "do-not-run-python"
    assert "why p2" in (said := world.hardwon("why", "2").stdout) and "cat -A t1.py" in said
    assert FLAG in world.hardwon("remember", "--from", "2").stdout
    assert "no mistake '3'" in world.hardwon("remember", "--from", "3", code=1).stderr


@no_model
def test_a_routine_has_a_number_and_needs_the_users_words(world):
    for n in range(3):
        steps = prompt(f"Fix bug {n}"), stop(), prompt("push it"), bash("git push"), stop()
        record_session(world.project, f"s{n}", *steps, at=ago(n + 1))
    assert ' 1. you keep typing: "push it"' in world.hardwon("mistakes").stdout
    [routine] = world.json("mistakes")

    assert len(world.json("why", routine["id"])["each_time"]) == 3
    assert "That is a routine" in world.hardwon("remember", "--from", "1", code=2).stderr
    assert in_force(world) == []
    world.hardwon("remember", "--from", "1", "Push when the tests pass.")
    assert in_force(world) == ["Push when the tests pass."]


@no_model
def test_a_rule_for_some_files_says_so_and_ends_no_other(world):
    world.hardwon("remember", "Use tabs, never spaces.")
    rule = "Use spaces, never tabs."
    said = slash(world, "remember", f"--paths ./docs/**,*.{{yml,yaml}} {rule}")
    assert "It is only for docs/**, *.{yml,yaml}." in said and len(in_force(world)) == 2

    assert f"yaml}}`: {rule}" in str(world.hook("SessionStart", source="startup"))
    assert "already" in world.hardwon("remember", "--paths", "docs/**", rule, code=1).stderr
    for glob in ("", "../x", "/etc/*"):
        assert "--paths takes" in world.hardwon("remember", "--paths", glob, "Hi.", code=2).stderr


@no_model
def test_a_tripwire_is_offered_only_for_a_command_that_it_would_not_hinder(world):
    record_session(world.project, "s1", prompt("Go on"), bash("git push -f"), stop())
    record_session(world.project, "s2", prompt("Run `make clean`"), bash("make clean"), stop())

    offered = world.json("remember", "Never run `git push --force`.")["tripwire"]

    assert (offered["status"], offered["backtests"][0]["fired"]) == ("pending", 1)
    assert world.json("remember", "Never use emojis.")["tripwire"] is None
    assert "in the way too often" in world.hardwon("remember", "Never run `make clean`.").stdout
    world.hardwon("undo", "p1")
    assert world.json("review") == []


@no_model
def test_the_most_repeated_lesson_comes_before_the_costliest(world):
    for n in range(3):
        steps = prompt(f"Look {n}"), fails("cat -A a", "cat: illegal option -- A")
        record_session(world.project, f"old{n}", *steps, at=ago(200 + n))
    for n in range(2):
        wrong_test_command(world.project, f"new{n}", at=ago(n + 1))
    survey, files = read_survey(world.project), world.project.files()
    for name, group in zip(("costly", "repeated"), survey.groups(), strict=True):
        episodes = [mistake.episode for mistake in group.occurrences]
        write_pattern(files, Pattern(name=name, mistakes=group.ids, episodes=episodes))

    assert next_failure(world.project, files, survey).pattern.name == "repeated"


def test_learn_shows_how_far_it_has_got(world):
    for n in range(2):
        wrong_test_command(world.project, f"s{n}", at=ago(n + 1))
    world.configure(learn=True)
    world.model.script = roles()

    assert "Round 1, 2 of 2 prompts read, 0 proposed, $" in world.in_terminal("learn")
    assert "\x1b" not in world.in_terminal("learn", "--json")
