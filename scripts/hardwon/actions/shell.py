"""Taking a shell line apart, well enough to tell what it runs. Nothing here runs anything."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

# What lies past these in one line is not looked at, which bounds the cost of comparing two.
MAX_COMMANDS = 60
MAX_WORDS = 200

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<heredoc><<-?[ \t]*\\?["']?(?P<marker>[A-Za-z_]\w*)["']?)
      | (?P<redirect>(?:\d?>>?|&>>?|<{1,3})(?:&[\d-]|[ \t]*[^\s;&|()<>]*))
      | (?P<operator>&&|\|\||\|&?|[;&\n()])
      | (?P<continued>\\\n)
      | (?P<word>(?:[^\s;&|()<>"'\\$]+|\$\([^()]*\)|\$|\\.|"(?:[^"\\]|\\.)*"?|'[^']*'?)+)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""\\(.)|"((?:[^"\\]|\\.)*)"?|'([^']*)'?""", re.DOTALL)
_TARGET = re.compile(r"[\d&]?>>?[ \t]*(?!/dev/)([^\s&>]\S*)")
_QUOTED_DOCUMENT = re.compile(r""""\$\(cat <<-?[ \t]*\\?["']?(\w+)["']?\n""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# Words that stand before a program without changing what it does.
_PREFIXES = {"time", "timeout", "gtimeout", "env", "exec", "nohup", "nice", "!", "{", "}"}
_PREFIXES |= {"if", "then", "else", "elif", "fi", "while", "until", "do", "done"}
# They show things or steer the shell. Their output is a file's text, not a verdict.
_SHOWING = (
    "cat ls ll head tail less more grep egrep rg ag ack find fd tree wc sort uniq cut tr awk sed "
    "jq yq echo printf pwd which whereis type command file stat du df diff cmp test [ [[ true "
    "false sleep tee xargs cd pushd popd export source . set unset for exit ps pgrep lsof "
    "printenv dirname basename realpath nl column date break continue read local return "
)
_ONLY_SHOW = frozenset(_SHOWING.split())


class Command(NamedTuple):
    """One simple command of a line."""

    words: tuple[str, ...]
    variables: tuple[str, ...] = ()  # What is set in front of it, as NAME=value.
    piped: bool = False  # It reads another's output.
    writes: tuple[str, ...] = ()  # Where its output is redirected.

    @property
    def program(self) -> str:
        """The program as it was typed, but `./name` for an absolute path."""
        first = self.words[0]
        return f"./{self.name}" if first.startswith(("/", "~", "$")) else first

    @property
    def name(self) -> str:
        return self.words[0].rpartition("/")[2]

    @property
    def text(self) -> str:
        return " ".join(word or "''" for word in self.words)


@functools.lru_cache(maxsize=512)
def commands(line: str) -> tuple[Command, ...]:
    """The simple commands of `line`, without quotes, redirections and here-documents."""
    found: list[Command] = []
    words: list[str] = []
    writes: list[str] = []
    piped = False
    for token in _tokens(_escape_documents(line + "\n")):
        if token["word"]:
            words.append(_unquoted(token["word"]))
        elif target := _TARGET.fullmatch(token["redirect"] or ""):
            writes.append(_unquoted(target[1]))
        elif operator := token["operator"]:
            if command := _command(words, piped, writes):
                found.append(command)
            words, writes, piped = [], [], operator in ("|", "|&")
        if len(found) == MAX_COMMANDS:
            break
    if command := _command(words, piped, writes):
        found.append(command)
    return tuple(found)


def pipelines(line: str) -> list[str]:
    """Each as typed, but with single spaces, and without comments and here-documents."""
    line, found, end = _escape_documents(line + "\n"), [""], 0
    for token in _tokens(line):
        if token["operator"] in ("&&", "||", ";", "\n") and not found[-1].endswith("|"):
            found.append("")
        elif not (token["comment"] or token["continued"]):
            found[-1] += " " * (token.start() > end) + token[0]
        end = -1 if token["continued"] else token.end()
    return [" ".join(part.split()) for part in found if part.strip()]


def files_written(command: Command) -> list[str]:
    """By a redirection, `tee` or an edit in place."""
    in_last_word = command.name == "tee" or edits_in_place(command)
    last = [word for word in command.words[1:][-1:] if in_last_word and not word.startswith("-")]
    return [*command.writes, *last]


def edits_in_place(command: Command) -> bool:
    in_place = any(word.startswith(("-i", "-pi")) for word in command.words)
    return in_place and command.name in ("sed", "perl")


def only_shows(command: Command) -> bool:
    return command.words[0].removeprefix("/usr").removeprefix("/bin/") in _ONLY_SHOW


def _tokens(line: str) -> Iterator[re.Match[str]]:
    """The text of here-documents is passed over."""
    markers: list[str] = []
    position = 0
    while token := _TOKEN.search(line, position):
        position = token.end()
        if token["marker"]:
            markers.append(token["marker"])
        while token["operator"] == "\n" and markers:
            position = _after_line(line, position, markers.pop(0))
        yield token


def _escape_documents(line: str) -> str:
    """In `"$(cat <<EOF ...)"`, a quotation mark of the document does not end the word."""
    parts, position = [], 0
    while opening := _QUOTED_DOCUMENT.search(line, position):
        start, end = opening.start() + 1, _after_line(line, opening.end(), opening[1])
        parts += [line[position:start], re.sub(r'["\\]', r"\\\g<0>", line[start:end])]
        position = end
    return "".join([*parts, line[position:]])


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[quoted.lastindex or 0], word)


def _after_line(text: str, position: int, marker: str) -> int:
    while (end := text.find("\n", position)) >= 0:
        line, position = text[position:end], end + 1
        if line.strip() == marker:
            break
    return position


def _command(words: list[str], piped: bool, writes: list[str]) -> Command | None:
    variables = []
    for index, word in enumerate(words):
        if _ASSIGNMENT.match(word):
            variables.append(word)
        elif word and word not in _PREFIXES and not (index and word[0] in "-0123456789"):
            own = tuple(words[index : index + MAX_WORDS])
            return Command(own, tuple(variables), piped, tuple(writes[:MAX_WORDS]))
    return None


def has_word(text: str, word: str) -> bool:
    """Whether `word` is in `text` other than as a part of a longer word or flag."""
    return word in text and next(places_of(text, word), -1) >= 0


def places_of(text: str, word: str) -> Iterator[int]:
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        runs_in = _joins(word[0]) and _joins(text[max(start - 1, 0) : start])
        runs_on = _joins(word[-1]) and _joins(text[end : end + 1])
        if not runs_in and not runs_on:
            yield start
        start = text.find(word, start + 1)


def _joins(character: str) -> bool:
    # Thai, Chinese and their like put no space round a word: "用uv".
    is_spaced = character < "\u0e00" or "\u10a0" <= character < "\u2e80"
    return (character.isalnum() and is_spaced) or character in ("_", "-")
