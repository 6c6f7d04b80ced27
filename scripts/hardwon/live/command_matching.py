"""Whether a shell line runs some words, or only mentions them."""

from __future__ import annotations

import re
from itertools import takewhile

from hardwon.actions.shell import (
    Command,
    commands,
    edits_in_place,
    files_written,
    has_word,
    only_shows,
    pipelines,
)

_BETWEEN_COMMANDS = ("&&", "||", ";")
_SUBSTITUTION = re.compile(r"\$\((?!cat <<)([^()]*)\)")
_GIT_SETTINGS = re.compile(r"\bgit (?:-[Cc] \S+ |--no-pager )+")
_PROSE = re.compile(r"(?:-m|--message|--body|--title|\S* (?:--)?(?:body|title|message)=)")
_SOUGHT = re.compile(r"\bs([/|#@]).*?\1|/[^/]*/d\b")
_RUN_OTHERS = ("xargs", "source", ".", "command")
# What follows these is names or prose, and none of it runs.
_NAMING = {
    "git": ("add", "commit", "diff", "grep", "log", "show", "rm", "mv", "restore", "blame", "tag"),
    "gh": ("pr", "issue", "release"),
    "glab": ("mr", "issue"),
}
_TAKE_A_VALUE = ("-C", "-c", "-R", "--repo")
_INSTALLS = ("install", "add", "i", "uninstall", "remove", "show")
_ON_FILES = ("chmod", "man")
_SCRIPTS = ("sh", "py", "js", "mjs", "ts", "rb", "ps1")


def runs(words: list[str], line: str) -> bool:
    """One pipeline has all the words, and the first of them is more than a mention there."""
    spans_commands = any(separator in word for word in words for separator in _BETWEEN_COMMANDS)
    if spans_commands:
        return all(has_word(" ".join(line.split()), word) for word in words)
    parts = pipelines(line)
    parts += [
        inner for part in parts for text in _SUBSTITUTION.findall(part) for inner in pipelines(text)
    ]
    parts += [_GIT_SETTINGS.sub("git ", part) for part in parts if "git -" in part]
    tokens = " ".join(words).split()
    return any(
        all(_has(part, word) for word in words)
        and not _only_mentions(part, tokens)
        and _belong_together(part, tokens)
        for part in parts
    )


def does_work(line: str) -> bool:
    """Whether it may run something. What `cat` or `git log` prints has not run, nor failed."""
    leading = (c for c in commands(line) if not c.piped)
    return "$(" in line or any(not _quotes(command) for command in leading)


def _belong_together(pipeline: str, tokens: list[str]) -> bool:
    """What `| grep` or `| tail` is given is no word of the command before it."""
    found = commands(pipeline)
    filters = [c for c in found if c.piped and _quotes(c) and c.name not in tokens]
    theirs, own = (
        " ".join(c.text for c in found if (c in filters) == side) for side in (True, False)
    )
    return not any(_has(theirs, token) and not _has(own, token) for token in tokens)


def _quotes(command: Command) -> bool:
    is_git = command.name == "git" and _verb(command) in ("commit", "diff", "grep", "log", "show")
    return is_git or (only_shows(command) and command.name not in _RUN_OTHERS)


def _only_mentions(pipeline: str, tokens: list[str]) -> bool:
    word = tokens[0]
    if not any(c.isalnum() for c in word) or ">" in word:
        return False  # A part of the shell's own syntax.
    _, dot, ending = word.rpartition("/")[2].rpartition(".")
    is_data = dot and not (word.startswith("./") or ending in _SCRIPTS or ending.isdigit())
    found = commands(pipeline)
    feeds_a_program = any(command.piped and not _quotes(command) for command in found)
    for command in found:
        is_printing = command.name in ("echo", "printf")
        own = list(command.words) if is_printing and feeds_a_program else _running(command)
        if is_data and not is_printing:  # To show or copy a file of data is to use it.
            own += [other for other in command.words if " " not in other]
        text = " ".join((*command.variables, *own, *command.writes))
        if _has(text, word) and _is_same_job(command, tokens):
            return False
    return True


def _is_same_job(command: Command, tokens: list[str]) -> bool:
    """`git stash push` is not `git push`, and `git log --grep commit` is not `git commit`."""
    if command.name != tokens[0] or command.name not in _NAMING:
        return True
    depth = 1 if command.name == "git" else 2
    wanted = takewhile(str.isalpha, tokens[1 : 1 + depth])
    return all(verb in _verbs(command)[:depth] for verb in wanted)


def _running(command: Command) -> list[str]:
    """Its words, without those that it only names."""
    words = list(command.words)
    flags = [word for word in words if word.startswith("-") and " " not in word]
    if command.name in ("echo", "printf") or words[:2] == ["command", "-v"]:
        return words[:1]
    if (only_shows(command) and command.name not in _RUN_OTHERS) or command.name in _ON_FILES:
        return [words[0], *flags]
    if _verb(command) in _NAMING.get(command.name, ()):
        return [*words[: words.index(_verb(command)) + 1 + (command.name != "git")], *flags]
    if install := next((verb for verb in _verbs(command)[:3] if verb in _INSTALLS), ""):
        return [*words[: words.index(install) + 1], *flags]
    pairs = zip(["", *words], words)
    return [word for flag, word in pairs if not (" " in word and _PROSE.match(f"{flag} {word}"))]


def _verbs(command: Command) -> list[str]:
    pairs = zip(command.words, command.words[1:])
    return [w for before, w in pairs if before not in _TAKE_A_VALUE and not w.startswith("-")]


def _verb(command: Command) -> str:
    return next(iter(_verbs(command)), "")


def _has(text: str, word: str) -> bool:
    """`pytest` is not in `pytest.ini` or `pytest/x`, and `test` is not in `test:env`."""
    if word in (".", "*", "/"):
        return word in text.split()
    if not (word[0].isalnum() and word[-1].isalnum()):
        return has_word(text, word)
    return has_word(
        re.sub(rf"{re.escape(word)}(?=[.:/]\w)|(?<=\w[.:]){re.escape(word)}", "_", text), word
    )


def text_written(line: str) -> str:
    """The line without its pipelines that write no file, and without what `sed` looks for."""
    text = " ".join(line.split())
    for part in pipelines(line):
        if not any(map(files_written, commands(part))):
            text = text.replace(part, "", 1)
        elif any(map(edits_in_place, commands(part))):
            text = text.replace(part, _SOUGHT.sub("", part), 1)
    return text
