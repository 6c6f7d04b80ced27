"""The answer of `why`, on a screen and as JSON. Each list is cut to its newest few on a screen."""

from dataclasses import asdict
from typing import Any

from hardwon.cli import mistakes_view
from hardwon.cli import proposal_view as view
from hardwon.cli.terminal import for_this_user, how_to, plain, style
from hardwon.mistakes.groups import Group
from hardwon.mistakes.suggested_rule import why_none
from hardwon.proposals.proposal import Example, Proposal, headline
from hardwon.report.formats import short_day
from hardwon.report.history import History
from hardwon.report.story import Story
from hardwon.text import count, one_line, short_id

_TEXT_LINES = 12
_PATTERNS = 5
_ERRORS = 3
_PROPOSALS = 5
_TIMES = 8
_QUOTED = 160
_ERROR_FIELDS = {"id", "signature", "session", "at", *Example.model_fields}


def as_json(story: Story) -> dict[str, Any]:
    page_fields = {"name", "title", "episodes", "archived"}
    return {
        "kind": story.kind,
        "name": story.name,
        "state": story.state,
        "description": story.description,
        "text": story.text,
        "origin": story.origin,
        "patterns": [page.model_dump(include=page_fields) for page in story.patterns],
        "errors": [error.model_dump(include=_ERROR_FIELDS) for error in story.errors],
        "occurrences": len(story.occurrences),
        "each_time": [one.model_dump(include=_ERROR_FIELDS) for one in story.occurrences],
        "revisions": [
            view.as_json(p) | {"replays": [pair.model_dump() for pair in p.trial.pairs]}
            for p in story.proposals
        ],
        "records": [asdict(record) | {"summary": record.describe()} for record in story.records],
        "damaged": story.damaged,
    }


def screen(story: Story) -> str:
    facts = story.state if story.kind == story.name else f"{story.kind}, {story.state}"
    top = [f"{style(story.name, bold=True)}  {style(facts, dim=True)}"]
    sections = {
        "It says": _text(story),
        "Where it came from": _patterns(story),
        "What you asked for" if story.is_routine else "The errors behind it": _errors(story),
        "Its test" if story.kind == "proposal" else "Revisions and replays": _proposals(story),
        "Its record since": _records(story),
    }
    parts = ["\n".join(top + view.wrap(one_line(story.description, 400)))]
    parts += _sections(sections)
    parts += [style(f"Left out: {problem}", "yellow") for problem in story.damaged[:3]]
    return "\n\n".join(parts)


def about_entry(history: History, group: Group, typed: str) -> tuple[dict[str, Any], str]:
    """An entry of `mistakes`, as JSON and as a screen."""
    project, survey = history.project, history.survey
    rules = mistakes_view.listed(project, survey)[1]
    command = mistakes_view.commands_for(project, survey).get(group.id, "")
    proposals = [p for p in history.proposals.values() if {*p.mistakes} & {*group.ids}]
    made = list(map(history.opened, group.occurrences))
    data = mistakes_view.as_json(group, rules) | {
        "each_time": [one.model_dump(include=_ERROR_FIELDS) for one in made],
        "revisions": list(map(view.as_json, proposals)),
    }
    earlier = f"({count(len(made) - _TIMES, 'earlier time')}, which --json lists)"
    times = [style(earlier, dim=True)] if made[_TIMES:] else []
    for one in made[-_TIMES:]:
        times.append(style(f"{short_day(one.at)}, session {short_id(one.session)}", dim=True))
        # A routine's steps are those of all its times, and the entry has them.
        example = Example.model_validate(one.model_dump(exclude={"fix"} if one.routine else None))
        times += _example(example)
    sections = {
        "Each time": times,
        "What was proposed": [line for p in proposals[-_PROPOSALS:] for line in _proposal(p)],
    }
    parts = [mistakes_view.entry("", group, rules, command), *_sections(sections)]
    keep = how_to(f"remember --from {group.id}")
    if not (command or data["rule"]):
        own = f"{why_none(group)} To keep a rule in your own words: {keep} TEXT"
        parts.append(f"To keep the suggested rule: {keep}" if data["suggested_rule"] else own)
    if f"p{typed}" in history.proposals:
        parts.append(style(f"For the proposal of that number: {how_to(f'why p{typed}')}", dim=True))
    return data, "\n\n".join(parts)


def _sections(sections: dict[str, list[str]]) -> list[str]:
    return [
        "\n".join([style(title, bold=True), *(f"  {line}".rstrip() for line in lines)])
        for title, lines in sections.items()
        if lines
    ]


def _text(story: Story) -> list[str]:
    lines = [line for line in story.text.split("\n") if line.strip()]
    if story.kind == "proposal":
        lines = [line for line in lines if not line.startswith(("--- ", "+++ ", "@@"))]
        shown = view.coloured("\n".join(line[:_QUOTED] for line in lines[:_TEXT_LINES]))
    else:
        lines = [part for line in lines for part in view.wrap(line[:2000], 2)]
        shown = lines[:_TEXT_LINES]
    return shown + _more(len(lines) - _TEXT_LINES, "more line")


def _patterns(story: Story) -> list[str]:
    lines = view.wrap(one_line(story.origin, 400), 2)
    for page in story.patterns[-_PATTERNS:] if story.kind != "pattern" else []:
        cites = f"{count(len(page.episodes), 'episode')}: {how_to(f'wiki {page.name}')}"
        lines += [*view.wrap(one_line(page.title or page.name), 2), style(f"  {cites}", dim=True)]
    return lines + _more(len(story.patterns) - _PATTERNS, "earlier pattern")


def _errors(story: Story) -> list[str]:
    lines = _more(len(story.errors) - _ERRORS, "earlier error")
    for error in story.errors[-_ERRORS:]:
        lines.append(style(f"{short_day(error.at)}, session {short_id(error.session)}", dim=True))
        example = Example.model_validate(error.model_dump())
        lines += _example(example)
    if not story.errors:
        # A trace can be read differently after an update; what was quoted from it then remains.
        examples = [proposal.example for proposal in story.proposals if proposal.example]
        lines += _example(examples[0]) if examples else []
        quoted = [] if examples else [line for page in story.patterns for line in page.evidence]
        lines += [part for line in quoted[-_ERRORS:] for part in view.wrap(one_line(line, 400), 2)]
    if len(made := story.occurrences) > len(story.errors):
        sessions = count(len({mistake.session for mistake in made}), "session")
        lines.append(
            f"In all, {count(len(made), 'time')} in {sessions}; last on {short_day(made[-1].at)}."
        )
        for one in made[: -_PROPOSALS - 1 : -1]:
            when = style(f"{short_day(one.at)}, session {short_id(one.session)}", dim=True)
            lines.append(f"  {when}  {one_line(plain(one.failed or one.user_said), 60)}")
        lines += _more(len(made) - _PROPOSALS, "earlier time")
    return lines


def _example(example: Example) -> list[str]:
    colours = {"It got": "red", "Worked": "green", "Cure": "green"}
    return [
        f"  {'' if number else label:<10}{style(part, colours.get(label))}"
        for label, text in view.example_rows(example)
        for number, part in enumerate(view.wrap(one_line(text, _QUOTED), 14))
    ]


def _proposals(story: Story) -> list[str]:
    earlier = _more(len(story.proposals) - _PROPOSALS, "earlier proposal")
    return earlier + [line for p in story.proposals[-_PROPOSALS:] for line in _proposal(p)]


def _proposal(proposal: Proposal) -> list[str]:
    trial = proposal.trial
    fate: str = "waiting for you" if proposal.status == "pending" else proposal.status
    fate += " by the gate" if proposal.decided_by == "gate" else ""
    fate += f", {short_day(proposal.decided or proposal.created)}"
    told = [
        proposal.summary,
        f"Reason given: {proposal.reason}" if proposal.reason else "",
    ]
    tested = [for_this_user(trial.reason), trial.summary() if trial.pairs else ""]
    below = [
        *(part for text in told for part in view.wrap(one_line(text, 300), 4)),
        *(line for backtest in proposal.backtests for line in view.backtest_lines(backtest, 4)),
        view.verdict_words(proposal),
        *(style(part, dim=True) for text in tested for part in view.wrap(one_line(text, 300), 4)),
    ]
    title = f"{style(proposal.id, bold=True)}  {headline(proposal)}: {fate}"
    return [title, *(f"  {line}" for line in below)]


def _records(story: Story) -> list[str]:
    texts = [
        record.describe() if record.name == story.name else f"{record.name}: {record.describe()}"
        for record in story.records[-_PROPOSALS:]
    ]
    return [part for text in texts for part in view.wrap(text, 2)]


def _more(number: int, noun: str) -> list[str]:
    return [style(f"({count(number, noun)} in {how_to('report')})", dim=True)] if number > 0 else []
