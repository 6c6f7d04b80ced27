"""The rules that a linter's report names. A rule is a convention; a type error is only a slip."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_PLACE = r"(?P<file>\S+\.\w+):\d+(?::\d+)?:? "
_FORMS = [
    re.compile(form)
    for form in (
        _PLACE
        + r"(?:- )?(?:error |warning )?(?P<rule>[A-Z]{1,5}\d{3,4})\b",  # flake8, markdownlint
        _PLACE + r"[CWEF]: (?:\[\w+\] )?(?P<rule>\w+/\w+)",  # RuboCop
        _PLACE + r"(?P<rule>lint/\w+/\w+)",  # Biome
        _PLACE + r".* \((?P<rule>[a-z][a-z\d-]+)\)$",  # golangci-lint, Pylint
        r"(?:\[\w+\] )?" + _PLACE + r".* \[(?P<rule>[A-Za-z][\w/@-]+)\]$",  # mypy, Checkstyle
        r"^\d+:\d+ +(?:error|warning|Error:|Warning:) .*  (?P<rule>[@a-z][\w@/-]+)$",  # ESLint
        r"^(?P<rule>[A-Z]{1,5}\d{3,4}) (?:\[\*\] )?[A-Z`]",  # Ruff
        r".*\^-*\^? (?P<rule>SC\d{4})\b",  # ShellCheck
        r".*rust-clippy/\S+#(?P<rule>\w+)",  # Clippy
        r"(?:\[warn\] )?(?P<rule>[Ww]ould reformat|Code style issues found|Diff in)\b",
    )
]
_SLIPS = re.compile(
    r"typecheck|(?:TS|CS)\d+|E9\d\d|F82\d|E0\d{3}|E11\d\d|no-undef|syntax|misc|operator|index"
    r"|assignment|override|(?:arg|return|call|union|attr|name|list|dict|import|valid)-[\w-]+"
)


class Violation(NamedTuple):
    rule: str
    file: str
    line: str

    @property
    def name(self) -> str:
        return "formatting" if " " in self.rule else self.rule


def violations(lines: Sequence[str]) -> list[Violation]:
    """The first violation of each rule."""
    found: dict[str, Violation] = {}
    for index, line in enumerate(lines):
        match = next(filter(None, (form.match(line) for form in _FORMS)), None)
        if match and not _SLIPS.fullmatch(match["rule"]):
            below = re.match(r"--> (\S+?):\d", lines[index + 1]) if index + 1 < len(lines) else None
            file = match.groupdict().get("file") or (below[1] if below else "")
            found.setdefault(match["rule"], Violation(match["rule"], file, line))
    return list(found.values())
