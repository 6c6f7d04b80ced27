"""The report: one HTML file that holds its styles and its script, and may fetch nothing."""

import base64
import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from hardwon import __version__, hosts
from hardwon.mistakes.groups import HALF_LIFE_DAYS, Group
from hardwon.mistakes.mistake import Mistake
from hardwon.proposals import impact_log
from hardwon.proposals.evidence import codex_note
from hardwon.proposals.origins import rules_by_mistake
from hardwon.proposals.proposal import Change, Proposal, headline
from hardwon.record.savings import savings
from hardwon.report import markdown
from hardwon.report.charts import Chart, occurrences
from hardwon.report.formats import adding_up, day
from hardwon.report.history import History, RuleHistory, Subject
from hardwon.report.spending import Spending
from hardwon.routines.uses import commands_in_force, proposals_for
from hardwon.store.home import Home
from hardwon.text import count, one_line, short_id, usd, without_controls
from hardwon.traces.totals import totals
from hardwon.wiki.pages import LOGS, Pattern

GENERATOR = '<meta name="generator" content="Hardwon'
_HERE = Path(__file__).parent
_NEWEST_ENTRIES = 100
_EPISODE_REF = re.compile(r"(?<=^\d{4}-\d\d-\d\d )\(([\w-]{1,8})[\w-]*/\S+\)")


def render(home: Home, history: History) -> str:
    site = _Site(history)
    style, script = (_asset(name) for name in ("report.css", "report.js"))
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "adding_up": adding_up,
        "alike": _alike,
        "anchor": anchor,
        "counted": count,
        "day": day,
        "diff_lines": _diff_lines,
        "headline": headline,
        "markdown": lambda text: markdown.to_html(text, site.link_to),
        "number": "{:,.0f}".format,
        "one_line": one_line,
        "opened": history.opened,
        "short_id": short_id,
        "short_refs": lambda line: _EPISODE_REF.sub(r"(session \1)", line, count=1),
        "untitled": _untitled,
        "usd": usd,
        "with_code": markdown.with_code,
    }
    environment.globals |= {
        "codex_note": codex_note,
        "half_life_days": HALF_LIFE_DAYS,
        "history": history,
        "savings": savings(home, history.project, history.files, history.survey),
        "site": site,
        "spending": Spending(home, history.project),
        "totals": totals(history.project),
    }
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template("report.html").render(
        policy=Markup(policy), style=style, script=script, version=__version__, now=time.time()
    )
    return without_controls(page)


def anchor(subject: Subject | Group) -> str:
    """The id of a subject's page. It stays the same from one report to the next."""
    if isinstance(subject, Group):
        return f"{'routine' if subject.example.routine else 'mistake'}/{subject.id}"
    if isinstance(subject, Proposal):
        kind, name = "proposal", subject.id
    else:
        kind, name = subject.kind if isinstance(subject, RuleHistory) else "pattern", subject.name
    is_single = kind in ("generalist", "routing")
    return kind if is_single else f"{kind}/{quote(name, safe='', errors='replace')}"


class _Site:
    """What the templates need beyond the history itself."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._explaining: dict[str, list[Pattern]] = {}
        for page in history.patterns.values():
            for id in page.mistakes:
                self._explaining.setdefault(id, []).append(page)
        ids = {mistake.id for mistake in history.survey.mistakes if not mistake.noise}
        lessons = [group for group in history.groups.values() if group.id in ids]
        self.recurring = [group for group in lessons if group.recurs]
        recurs = {group.id for group in self.recurring}
        self.mistakes = self.recurring + [
            group
            for id, group in history.groups.items()
            if id not in recurs and (self.explaining(group) or history.proposals_of(group))
        ]
        shown = {group.id for group in self.mistakes}
        self.unshown = sum(group.id not in shown for group in lessons)

        self._answered = rules_by_mistake(history.files)
        self.routines = history.survey.routines()
        self.uses = {c.name: c.uses for c in commands_in_force(history.files, history.survey)}
        in_force = [rule for rule in history.rules.values() if rule.in_force]
        in_force.sort(key=lambda rule: (not rule.is_learned, -rule.accepted_at))
        self.rules = [rule for rule in in_force if rule.kind != "command"]
        self.commands = [rule for rule in in_force if rule.kind == "command"]

        times = [at for s in history.survey.sessions.values() for at in (s.started_at, s.ended_at)]
        times += [mistake.at for mistake in history.survey.mistakes]
        self._worked = {day(at) for at in times if at > 0}

        logs = (history.files.read(LOGS) or "").split("\n- ")[1:]
        self.logs = ["- " + entry.strip() for entry in logs[::-1][:_NEWEST_ENTRIES]], len(logs)
        entries = impact_log.entries(history.files)[1:]
        self.impact = entries[::-1][:_NEWEST_ENTRIES], len(entries)

    def agent_of(self, session: str) -> str:
        """To put before a noun. With one agent there is nothing to tell apart."""
        survey = self._history.survey
        return f"{hosts.TITLES[survey.host_of(session)]} " if survey.hosts[1:] else ""

    def by_agent(self, sessions: Iterable[str]) -> str:
        survey = self._history.survey
        counts = sorted(Counter(map(survey.host_of, set(sessions))).items())
        parts = ", ".join(f"{number:,} in {hosts.TITLES[host]}" for host, number in counts)
        return f" ({parts})" if survey.hosts[1:] else ""

    def explaining(self, group: Group) -> list[Pattern]:
        return self._explaining.get(group.id, [])

    def commands_for(self, routine: Group) -> list[Proposal]:
        return proposals_for(routine, list(self._history.proposals.values()))

    def routines_of(self, proposals: list[Proposal]) -> list[Group]:
        return [routine for routine in self.routines if proposals_for(routine, proposals)]

    def without_rule(self, group: Group) -> str:
        """Why no rule is in force against it. Empty if one is."""
        if group.id in self._answered:
            return ""
        lessons = [p for p in self._history.proposals_of(group) if p.action == "lesson"]
        if waiting := [p.id for p in lessons if p.status == "pending"]:
            return f"{waiting[-1]} is waiting for you"
        # One that was in force tells more than one that never was.
        lessons.sort(key=lambda p: (p.status != "rejected", p.decided))
        if not lessons or lessons[-1].is_withdrawn:
            return "No rule accepted"
        if (last := lessons[-1]).status == "accepted":
            return "Its rule is no longer in force"
        fate = "accepted, then undone" if last.status == "undone" else last.status
        return f"{last.id} {fate} {day(last.decided)}"

    def chart(self, subject: Subject | Group) -> Chart:
        """The subject's mistakes over time, with each day that a lesson for them was accepted."""
        history = self._history
        mistakes = (
            subject.occurrences if isinstance(subject, Group) else history.mistakes_of(subject)
        )
        if isinstance(subject, Group | Pattern):
            proposals = history.proposals_of(subject)
        else:
            proposals = subject.proposals if isinstance(subject, RuleHistory) else [subject]
        accepted = {
            f"{p.id} accepted {day(p.decided)}": p.decided
            for p in proposals
            if p.status == "accepted" and p.action == "lesson"
        }
        return occurrences([mistake.at for mistake in mistakes], accepted, self._worked)

    def link_to(self, address: str) -> str:
        """Where in the report a link between the store's files leads, if anywhere."""
        path = PurePosixPath(address.partition("#")[0])
        if ":" in address or address.startswith("/") or path.suffix.lower() != ".md":
            return ""
        rule = self._history.rules.get(("skill", path.parent.name))
        if found := (rule if path.name == "SKILL.md" else self._history.page(path.stem)):
            return f"#{anchor(found)}"
        return {"index": "#wiki", "logs": "#logs", "skill-impact": "#skill-impact"}.get(
            path.stem, ""
        )


def _alike(mistakes: Iterable[Mistake]) -> list[list[Mistake]]:
    """Newest first, with those that read the same together."""
    found: dict[tuple[object, ...], list[Mistake]] = {}
    for one in reversed(list(mistakes)):
        found.setdefault((one.failed, one.error, one.user_said, one.fix, one.change), []).append(
            one
        )
    return list(found.values())


def _diff_lines(change: Change) -> list[tuple[str, str]]:
    kinds = {"+": "added", "-": "removed", "@": "gap"}
    lines = change.diff.split("\n")[2:-1]
    return [(kinds.get(line[:1], "same"), line) for line in lines[1:]]


def _untitled(page: Pattern) -> str:
    """The page's text without a first heading that only repeats its title."""
    first, _, rest = page.text.strip().partition("\n")
    return rest if first.startswith("#") and first.lstrip("# ") == page.title else page.text


def _asset(name: str) -> Markup:
    return Markup((_HERE / "assets" / name).read_text(encoding="utf-8"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
