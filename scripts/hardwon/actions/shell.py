"""Taking a shell line apart, well enough to tell what it runs. Nothing here runs anything."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

# What lies past these in one line is not looked at.
MAX_COMMANDS = 500
_MOST_COMPARED = 60  # Bounds the cost of comparing two lines.
MAX_WORDS = 200
_DEEPEST = 8

_INSIDE = r'(?:\$\([^()]*\)|[^"\\]|\\.)*'  # Of double quotes. A substitution has its own.
_DOLLAR = r"\$\([^()]*\)|\$'(?:[^'\\]|\\.)*'?|\$"
_WORD = rf"""(?:[^\s;&|()<>"'`\\$]+|{_DOLLAR}|\\.|"{_INSIDE}"?|'[^']*'?|`[^`]*`?)+"""
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*)
      | (?P<heredoc><<-?[ \t]*\\?["']?(?P<marker>[A-Za-z_][\w.-]*)["']?)
      | (?P<redirect>(?P<sign>\d?>>?|&>>?|<{{1,3}})(?:&[\d-]|[ \t]*(?P<target>{_WORD}))?)
      | (?P<operator>&&|\|\||\|&?|[;&\n()])
      | (?P<continued>\\\n)
      | (?P<word>{_WORD})""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(rf"""\\(.)|"({_INSIDE})"?|'([^']*)'?""", re.DOTALL)
_SUBSTITUTION = re.compile(r"""\\.|\$\(((?:[^()]|\([^()]*\))*)\)|`([^`]*)`""", re.DOTALL)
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
    input: str = ""  # The text of its here-document, or after `<<<`.
    syntax: tuple[str, ...] = ()  # Its redirections, and words in front of it such as `timeout`.
    scope: tuple[int, ...] = ()  # Where each parenthesis round it opens. A `cd` ends with those.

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


def commands(line: str) -> tuple[Command, ...]:
    """The simple commands of `line`, without quotes."""
    return parse(line)[0][:_MOST_COMPARED]


@functools.lru_cache(maxsize=512)
def parse(line: str) -> tuple[tuple[Command, ...], tuple[str, ...]]:
    """Its commands, and the lines that its substitutions run."""
    line, position = _escape_documents(line + "\n"), 0
    parts, substituted, scope = [_Part()], list[str](), tuple[int, ...]()
    waiting: list[tuple[str, _Part]] = []  # Here-documents, whose text follows the line's end.
    while len(parts) <= MAX_COMMANDS and (token := _TOKEN.search(line, position)):
        position, part = token.end(), parts[-1]
        if word := token["word"]:
            part.words.append(_unquoted(word))
            if "$(" in word or "`" in word:
                substituted += _substitutions(word)
        elif token["marker"]:
            waiting.append((token["marker"], part))
            part.redirects.append(token[0])
        elif token["redirect"]:
            part.redirect(token)
        elif operator := token["operator"]:
            while operator == "\n" and waiting:
                marker, reader = waiting.pop(0)
                start, position = position, _after_line(line, position, marker)
                reader.input = line[start:position].rstrip().removesuffix(marker)
            if operator == "(":
                scope = (*scope[-_DEEPEST:], position)
            elif operator == ")":
                scope = scope[:-1]
            if _PREFIXES.issuperset(part.words) and part.writes and parts[1:]:
                parts[-2].writes += part.writes  # Of a group, as in `{ a; b; } > file`.
            if part.words or operator != "\n":  # A pipe may end a line.
                if not part.words:
                    parts.pop()
                parts.append(_Part(operator in ("|", "|&"), scope))
    found = (part.command() for part in parts)
    return tuple(filter(None, found)), tuple(substituted[:MAX_COMMANDS])


class _Part:
    """A command while it is being read."""

    def __init__(self, piped: bool = False, scope: tuple[int, ...] = ()) -> None:
        self.piped, self.scope, self.input = piped, scope, ""
        self.words: list[str] = []
        self.writes: list[str] = []
        self.redirects: list[str] = []

    def redirect(self, token: re.Match[str]) -> None:
        target = _unquoted(token["target"] or "")
        if token["sign"] == "<<<":
            self.input, target = target, ""
        self.redirects += [token["sign"], target] if target else [token[0].partition(" ")[0]]
        if ">" in token["sign"] and target and not target.startswith("/dev/"):
            self.writes.append(target)

    def command(self) -> Command | None:
        for index, word in enumerate(self.words):
            is_blank = not word.strip()
            is_prefix = is_blank or word in _PREFIXES or (index and word[0] in "-0123456789")
            if not (is_prefix or _ASSIGNMENT.match(word)):
                before = self.words[:index]
                return Command(
                    words=tuple(self.words[index : index + MAX_WORDS]),
                    variables=tuple(filter(_ASSIGNMENT.match, before)),
                    piped=self.piped,
                    writes=tuple(self.writes[:MAX_WORDS]),
                    input=self.input,
                    scope=self.scope,
                    syntax=(*filter(_PREFIXES.__contains__, before), *self.redirects[:MAX_WORDS]),
                )
        return None


def only_shows(command: Command) -> bool:
    return command.words[0].removeprefix("/usr").removeprefix("/bin/") in _ONLY_SHOW


def _substitutions(word: str) -> list[str]:
    if "$(cat <<" in word:
        return []  # It only gives a long text.
    running = _QUOTED.sub(lambda quoted: " " if quoted[3] is not None else quoted[0], word)
    return [text for found in _SUBSTITUTION.findall(running) for text in found if text]


def _escape_documents(line: str) -> str:
    """In `"$(cat <<EOF ...)"`, a quotation mark of the document does not end the word."""
    parts, position = [], 0
    while opening := _QUOTED_DOCUMENT.search(line, position):
        start, end = opening.start() + 1, _after_line(line, opening.end(), opening[1])
        parts += [line[position:start], re.sub(r'["\\]', r"\\\g<0>", line[start:end])]
        position = end
    return "".join([*parts, line[position:]])


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[quoted.lastindex or 0], word.removesuffix("\\\n"))


def _after_line(text: str, position: int, marker: str) -> int:
    while (end := text.find("\n", position)) >= 0:
        line, position = text[position:end], end + 1
        if line.strip() == marker:
            break
    return position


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
