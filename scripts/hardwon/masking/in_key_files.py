"""The values in the lines of a key file or of the environment. Their names stay."""

from __future__ import annotations

import re
from enum import IntEnum
from typing import Any

from hardwon import hosts, masking
from hardwon.masking.by_shape import MARK, MASKED, looks_random
from hardwon.masking.key_files import is_key_file
from hardwon.masking.names import kind_of
from hardwon.masking.values import is_issued, is_stand_in

_LINE = re.compile(
    r"""(?P<margin>[\ufeff \t]*
            (?:(?P<file>[^\s:]{1,300}):\d+: | \d{1,5}[→\t:-])?  # A file's name and a line's number.
            [-+<>\s]* (?P<comment>\#+\s*)?)
        (?P<label>(?:export\ | declare\ -x\ )? ["']?
            (?P<name>(?:[A-Za-z_] | (?:@|//)[^\s:]{1,80}:) [\w.-]{0,80})  # Or npm's `@scope:name`.
            (?:["']?[ \t]{0,40}= | ["']: | :(?=\s|$)) [ \t]*)?
        (?P<value>.*)""",
    re.VERBOSE,
)
_LONG_WORD = re.compile(r"[\w+/-]{16,}=*", re.ASCII)
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_JSON_TEXT = re.compile(r'(?:"([\w.-]{1,80})": ?)?"((?:[^"\\]|\\.)+)"(?=[,}\]])')
_NAME_ALONE = re.compile(r"[A-Z]{2,12}|[A-Z][A-Z\d]*(_[A-Z\d]+)+")
_PLAIN_PATH = re.compile(r"~?/[\w./:@ -]*")
# Punctuation, a switch, a section's heading, the edge of a key, and what is masked already.
_NO_VALUE = re.compile(r"\W{0,9}(true|false|null|masked:[\w-]+)?\W{0,9}|\[[\w .-]+\]|-----.*-----")
# What a program or the host says instead of the file, or about it.
_MESSAGE = re.compile(
    r"""\S{0,40}\b(cat|e?grep|rg|head|tail|sed|awk|jq|ls|bash|zsh|sh|ssh|fatal):\s | \(eval\):
      | ==>\s | Exit\ code | No\ matches | Found\ \d | The\ file\s | File\ created
      | Command\ running | <system-reminder> | \(Bash\ completed | \([Nn]o\s""",
    re.VERBOSE,
)
# A setting is masked where it is read. Later, `production` or `compose.yml` is what a lesson needs.
_SETTING_NAME = re.compile(r"(env|region|host|domain|name|user|database|db|term|version|model)$")
_SETTING = re.compile(r"[a-zA-Z]{1,11}|-.*|[\w./-]+(/[\w.-]*|\.[a-z]{2,4})|[\d.:]+\.\d+")
_PLAIN = re.compile(r"[\w.-]*")
_SHORTEST = 8
_SHORTEST_PASSWORD = 6
_MOST_LOOSE_WORDS = 20  # More are a log's ids.


class Share(IntEnum):
    """How much of a text is out of a key file or the environment. The rest must stay readable."""

    NONE = 0
    UNKNOWN = 1  # Only `NAME=value` is masked.
    SOME = 2  # So are random words.
    ALL = 3


class Values:
    """Masks the texts of one call, and collects what it has masked."""

    def __init__(self) -> None:
        self._found: list[str] = []
        self._loose: list[str] = []
        self._settings: set[str] = set()

    def secrets(self) -> list[str]:
        loose = self._loose if len(self._loose) <= _MOST_LOOSE_WORDS else []
        return [value for value in self._found + loose if value not in self._settings]

    def mask(self, text: str, share: Share, command: str = "") -> str:
        """`command` is the one that printed it."""
        if not share:
            return text
        if share is Share.SOME and len(text.split(maxsplit=1)) == 1 and "://" not in text:
            share = Share.ALL
        return "\n".join(self._line(line, share, command) for line in text.split("\n"))

    def mask_edits(self, input: dict[str, Any]) -> dict[str, Any]:
        masked = dict(input)
        for name in input.keys() & {*hosts.NEW_TEXT_FIELDS, *hosts.OLD_TEXT_FIELDS}:
            masked[name] = self.mask(str(input[name]), Share.ALL)
        if isinstance(edits := input.get(hosts.EDITS_FIELD), list):
            each = [self.mask_edits(edit) if isinstance(edit, dict) else edit for edit in edits]
            masked[hosts.EDITS_FIELD] = each
        return masked

    def mask_quoted(self, output: str, files: set[str]) -> str:
        """The lines that a search or a diff has from `files`."""
        lines, is_in_diff = output.split("\n"), False
        for number, line in enumerate(lines if files else []):
            if line.startswith("diff --git "):
                is_in_diff = line.rpartition(" ")[2] in files
            elif is_in_diff and line.startswith(("+", "-", " ", "@")):
                lines[number] = line if line[:3] in ("+++", "---") else self._line(line, Share.ALL)
            elif file := _source(line, files):
                start = len(file) + 1
                lines[number] = line[:start] + self._line(line[start:], Share.ALL)
        return "\n".join(lines)

    def _line(self, line: str, share: Share, command: str = "") -> str:
        parts = _LINE.match(line)
        assert parts
        start, name, value = parts.start("value"), parts["name"] or "", parts["value"].rstrip()
        if name and not name.isupper() and _random_words(name):  # Base64, which ends in `=`.
            start, name, value = parts.end("margin"), "", line[parts.end("margin") :].rstrip()
        is_assigned = bool(name) and parts["label"].endswith("=")
        if share is Share.SOME:
            word = value.strip("\"',")
            is_value = is_assigned or _is_noise(word.replace(".", "") if name else word)
        else:
            is_value = share is Share.ALL or (is_assigned and name.isupper())
        # A comment, a heading that the command echoes, or a file's name.
        is_text = not name and (parts["comment"] or line.strip() in command or is_key_file(value))
        is_text = is_text or (not name and _NAME_ALONE.fullmatch(value))  # As `cut -f1` lists them.
        is_source = "/" in (file := parts["file"] or "") and not is_key_file(file)
        if not is_value or is_text or is_source or _MESSAGE.match(line):
            return line if share is Share.UNKNOWN else _LONG_WORD.sub(self._loose_word, line)
        is_path = _PLAIN_PATH.fullmatch(value) and not _random_words(value)
        if is_path or _NO_VALUE.fullmatch(value):
            return line
        if value.startswith(('{"', '[{"')):
            return line[:start] + _JSON_TEXT.sub(self._json_text, line[start:])
        self._collect(name, value)
        return line[:start] + MASKED + line[start + len(value) :]

    def _json_text(self, pair: re.Match[str]) -> str:
        self._collect(pair[1] or "", pair[2])
        return f'{pair[0][: pair.start(2) - pair.start()]}{MASKED}"'

    def _loose_word(self, word: re.Match[str]) -> str:
        if not _random_words(word[0]):
            return word[0]
        self._loose.append(word[0])
        return MASKED

    def _collect(self, name: str, text: str) -> None:
        quoted = _QUOTED.match(text)
        value = quoted[2] if quoted else text.partition(" #")[0].rstrip(' ,"')
        self._found += _random_words(text)
        self._found += [text[start:end] for start, end, _ in masking.find(text)]
        is_announced = kind_of(name) and value.lower() not in name.lower()
        is_named = _SETTING_NAME.search(name.lower()) and _PLAIN.fullmatch(value)
        if not is_announced and (is_named or _SETTING.fullmatch(value)) and not looks_random(value):
            self._settings.add(value)
            return
        self._found += filter(_is_noise, value.replace(":", " ").split())
        is_address = "://" in value or (" " in value and not name)
        is_long = len(value) >= (_SHORTEST_PASSWORD if is_announced else _SHORTEST)
        if is_long and not (is_address or MARK in value or is_stand_in(value)):
            self._found.append(value)


def _source(line: str, files: set[str]) -> str:
    """A search puts a colon after the file's name, and a hyphen in the lines around a match."""
    starts = (line[: end.start()] for end in re.finditer("[:-]", line[:300]))
    return next((start for start in starts if start in files), "")


def _is_noise(value: str) -> bool:
    """One word that is no file's name, and neither a plain word nor a number."""
    if len(value) < _SHORTEST or any(c in value for c in " ./:[(") or value.isdigit():
        return False
    return any(map(str.isdigit, value)) or looks_random(value)


def _random_words(text: str) -> list[str]:
    return [word for word in _LONG_WORD.findall(text) if is_issued(word)]
