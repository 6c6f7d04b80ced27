"""The rules that a linter's report names. A rule is a convention; a type error is only a slip."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hardwon import hosts
from hardwon.actions.programs import base_command, purpose
from hardwon.actions.shell import Command
from hardwon.mistakes import noise
from hardwon.mistakes.cure import Cure, Swap
from hardwon.mistakes.cure_rules import silences_a_linter
from hardwon.mistakes.find_cure import NOT_HERE, running
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.text import one_line
from hardwon.traces import error_output
from hardwon.traces.calls import checks, main_commands, runs
from hardwon.traces.detectors import derived

_MAX_RULES = 8
_NOT_OURS = re.compile(r"(?:^|/)(?:node_modules|vendor|\.venv|site-packages|third_party)/")
_FIXES = re.compile(r"(?:--apply|(?:--|[ :])fix)(?![\w/.-])")
_FORMATS = re.compile(r"--write\b|\b(?:fmt|format|black|gofmt|isort)\b(?!.*check)")
_PLACE = r"(?P<file>\S+\.\w+):\d+(?::\d+)?:? "
_FORMS = [
    re.compile(form)
    for form in (
        _PLACE
        + r"(?:- )?(?:error |warning )?(?P<rule>[A-Z]{1,5}\d{3,4})\b",  # flake8, markdownlint
        _PLACE + r"[CWEF]: (?:\[\w+\] )?(?P<rule>\w+/\w+)",  # RuboCop
        r"(?:at )?(?P<file>\S+\.\w+)[:\d]* (?P<rule>(?:lint|assist)/\w+/\w+)",  # Biome
        _PLACE + r".* \((?P<rule>[a-z][a-z\d-]+)\)$",  # golangci-lint, Pylint
        r"(?:\[\w+\] )?" + _PLACE + r".* \[(?P<rule>[A-Za-z][\w/@-]+)\]$",  # mypy, Checkstyle
        r"^\d+:\d+ +(?:error|warning|Error:|Warning:) .*  (?P<rule>[@a-z][\w@/-]+)$",  # ESLint
        r"^(?P<rule>[A-Z]{1,5}\d{3,4}) (?:\[\*\] )?[A-Z`]",  # Ruff
        r".*\^-*\^? (?P<rule>SC\d{4})\b",  # ShellCheck
        r".*rust-clippy/\S+#(?P<rule>\w+)",  # Clippy
        r"(?:\[warn\] |\W )?(?P<rule>[Ww]ould reformat|Code style issues found|Diff in"
        r"|Formatter would have printed)\b",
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


_UNNAMED = Violation("formatting", "", "")


def broken(timeline: Timeline, step: Step, lines: error_output.Lines) -> list[Mistake]:
    """One mistake for each rule that the call's output names."""
    found = _violations(lines)[:_MAX_RULES]
    is_lint = [purpose(part) for part in checks(step.call)] == ["lint"]
    # `| tail` cuts the names off. That a tool then mended it all tells the cause too.
    if not found and is_lint and _rewriter(timeline, step, _UNNAMED):
        said = error_output.telling_line(lines)
        has_run = not (NOT_HERE.search(said) or error_output.lacking(lines))
        found = [_UNNAMED._replace(line=said)] if has_run else []
    return [_broken_rule(timeline, step, violation, len(found)) for violation in found]


def _violations(lines: Sequence[str]) -> list[Violation]:
    """The first violation of each rule."""
    found: dict[str, Violation] = {}
    for index, line in enumerate(lines):
        match = next(filter(None, (form.match(line) for form in _FORMS)), None)
        if match and not _SLIPS.fullmatch(match["rule"]):
            below = re.match(r"--> (\S+?):\d", lines[index + 1]) if index + 1 < len(lines) else None
            file = match.groupdict().get("file") or (below[1] if below else "")
            found.setdefault(match["rule"], Violation(match["rule"], file, line.rstrip(" \u2501")))
    return list(found.values())


def _broken_rule(timeline: Timeline, step: Step, violation: Violation, rules: int) -> Mistake:
    parts = checks(step.call) or main_commands(step.call)
    command = next((part for part in reversed(parts) if purpose(part) == "lint"), parts[-1])
    if timeline.edits_around(step)[0] is None or _NOT_OURS.search(violation.file):
        return noise.set_aside(timeline, step, (violation.line,), noise.ALREADY_THERE)
    cause, edit = timeline.edits_around(step, violation.file)
    later = timeline.worked_in_turn(step, base_command(command))
    green = next((s for s in later if runs(s.call, command)), None)
    cure = Cure()
    # With several rules or edits, nothing says which answered which.
    if green and edit and edit.number < green.number:
        is_that_file = violation.file or (cause and cause.path == edit.path)
        if rules == 1 and is_that_file and not timeline.edited_between(edit, green):
            cure = _rewritten(edit)
    is_alone = rules == 1 or violation.name == "formatting"
    if is_alone and (tool := _rewriter(timeline, step, violation)):
        cure = Cure(one_line(step.relative(tool.text)), "let a tool rewrite")
    cost = timeline.cost(step, green)
    cost.calls, cost.tokens = max(cost.calls // rules, 1), cost.tokens // rules
    return step.mistake(
        "check",
        mistake_id("lint", violation.name),
        f"lint rule {violation.name} fails",
        error=one_line(violation.line, 300),
        cure=cure,
        lint_rule=violation.name,
        cause=cause.call.id if cause else "",
        detector=derived(tool=hosts.SHELL, output_has=[violation.rule], failed=True),
        step=running(command),
        chance=running(command),
        cost=cost,
    )


def _rewriter(timeline: Timeline, step: Step, violation: Violation) -> Command | None:
    """The tool that mended it, before any edit did. A formatter mends no other tool's rule."""
    edit = timeline.edits_around(step, violation.file)[1]
    for later in timeline.worked_in_turn(step):
        if edit and edit.number < later.number:
            break
        for tool in main_commands(later.call):
            start = " ".join(tool.words[:6]) if tool.name not in ("git", "gh") else ""
            if _FIXES.search(start) or (violation.name == "formatting" and _FORMATS.search(start)):
                return tool
    return None


def _rewritten(edit: Step) -> Cure:
    text = one_line(" ".join(edit.call.action.new_lines), 140) if edit.call.action.old_text else ""
    if not text or silences_a_linter(edit.call):
        return Cure()
    return Cure("", "rewrite", edit.path, (Swap("", text),))
