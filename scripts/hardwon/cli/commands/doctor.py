"""`hardwon doctor`: checks the set-up, and gives the fix for each fault."""

from dataclasses import asdict

import click

from hardwon.cli.doctor_checks import CHECKS, CheckReport, examine
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import progress, style
from hardwon.text import count

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


@click.command()
@invoked
def doctor(invocation: Invocation) -> None:
    """Check the set-up, and give the fix for each fault. Spends nothing.

    Exits with 1 if there is a fault.

    \b
    Examples:
      hardwon doctor
      hardwon doctor --json
    """
    findings: dict[str, CheckReport] = {}
    with progress("Checking", len(CHECKS)) as update:
        for name in CHECKS:
            update(len(findings), label=f"Checking: {name}")
            findings[name] = examine(name, invocation.folder)
    faults = sum(finding.state == "fault" for finding in findings.values())
    lines = [_line(name, finding) for name, finding in findings.items()]
    lines += ["", f"Found {count(faults, 'fault')}." if faults else "Found no fault."]
    checks = [{"name": name, **asdict(finding)} for name, finding in findings.items()]
    invocation.answer({"ok": not faults, "checks": checks}, "\n".join(lines))
    if faults:
        click.get_current_context().exit(1)


def _line(name: str, finding: CheckReport) -> str:
    detail = finding.detail.replace("\n", "\n" + " " * 19)
    return f"{style(f'{finding.state:5}', _COLOURS[finding.state])}  {name:11} {detail}"
