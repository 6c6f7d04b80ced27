"""The figures of bench/backtest.py. An independent model answers the questions for them."""

import json
from collections import Counter
from math import inf

from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import headline, read_proposals
from hardwon.text import whole_sentences
from hardwon.traces.episodes import read_episodes
from hardwon.wiki.cases import day

MATCH = """\
Below are lessons that a coding agent should have learned in one project, and rules that a tool
proposed for it. For each lesson, list the rules that teach it: an agent that kept the rule would
not make that mistake again, or need to be asked for that. A rule on a related subject is no match.

Reply with one JSON object, with a key for each lesson: {"1": ["p3", "p7"], "2": []}
"""
ASSESS = """\
A tool watches a developer's sessions with a coding agent, and proposes changes to the agent's
standing rules. First read all that the developer typed, to learn what they want. They review the
proposals in this order, each on its date, and the earlier ones are in force by then.
For each, say whether this developer would want it: it is right as far as the evidence shows, it
will matter again, and it is worth its place in the agent's context. They would not want one that is
wrong, harmful, for one task only, too vague to act on, or that only repeats an earlier one.

Reply with one JSON object, with a key for each: {"p1": {"reason": "one sentence", "wanted": true}}
"""


def first_offers(relay, project, labels):
    """When each lesson, and then each one-off remark, was first offered. Infinity: never."""
    rules = [rule for rule in read_proposals(project.files()) if rule.action == "lesson"]
    sentences = [lesson["lesson"] for lesson in labels["lessons"]]
    sentences += [one["remark"] for one in labels.get("one_offs", [])]
    texts = "\n\n".join(f"## {rule.id}\n\n{rule.added}" for rule in rules)
    (matches,) = relay.ask(f"{MATCH}\n# Lessons\n\n{numbered(sentences)}\n\n# Rules\n\n{texts}\n")
    return [
        min((rule.created for rule in rules if rule.id in matches[str(number)]), default=inf)
        for number in range(1, len(sentences) + 1)
    ]


def numbered(sentences):
    return "\n".join(f"{number}. {text}" for number, text in enumerate(sentences, 1))


def report(relay, project, labels, starts, spent):
    """`starts` has the time at which each session began."""
    proposals = read_proposals(project.files())
    rules = [proposal for proposal in proposals if proposal.action == "lesson"]
    lessons, one_offs = labels["lessons"], [one["remark"] for one in labels.get("one_offs", [])]
    offers = first_offers(relay, project, labels)
    assess = [ASSESS, "# Typed", *_typed(project), "# Proposals", *map(_for_review, proposals)]
    (judged,) = relay.ask("\n\n".join(assess) + "\n")

    yield "| Lesson | Sessions | Offered after | Came after it |\n" + "|---" * 4 + "|"
    totals = Counter()
    for lesson, offered in zip(lessons, offers, strict=False):
        times = [starts[session] for session in lesson["sessions"] if session in starts]
        after = sum(time > offered for time in times)
        before = len(times) - after
        cells = (lesson["lesson"], len(times), before if offered < inf else "never", after)
        yield f"| {' | '.join(map(str, cells))} |"
        totals.update(offered=offered < inf)
        if len(times) >= 3:
            totals.update(three=1, early=before < 3, late=len(times) - 2)
            totals.update(covered=min(after, len(times) - 2))

    yield f"\nOffered at all: {totals['offered']} of {len(lessons)} lessons."
    yield f"Before the third session: {totals['early']} of {totals['three']} lessons with three."
    yield f"Sessions past the second that came after it: {totals['covered']} of {totals['late']}."
    made = [text for text, at in zip(one_offs, offers[len(lessons) :], strict=True) if at < inf]
    yield f"One-off remarks that became rules: {len(made)} of {len(one_offs)}. {'; '.join(made)}"
    verdicts = Counter(rule.trial.verdict for rule in rules)
    yield f"Verdicts of the {len(rules)} rules, had every pair been won: {dict(verdicts)}."
    unwanted = [proposal for proposal in proposals if not judged[proposal.id]["wanted"]]
    yield f"Wanted: {len(proposals) - len(unwanted)} of {len(proposals)} proposals."
    yield from (f"  {p.id} {headline(p)}: {judged[p.id]['reason']}" for p in unwanted)
    days = (max(starts.values()) - min(starts.values())) / 86_400
    parts = ", ".join(f"{role} ${usd:.2f}" for role, usd in spent.items())
    yield f"Spent in {days:.0f} days: ${spent.total():.2f} ({parts})."


def _typed(project):
    for number, session in enumerate(read_survey(project).worked, 1):
        said = (whole_sentences(turn.typed, 500) for turn in read_episodes(project, session.id))
        head = f"Session {number}, {day(session.started_at)}"
        yield "\n- ".join([head, *filter(None, said)])


def _for_review(proposal):
    example = proposal.example.model_dump(exclude_defaults=True) if proposal.example else {}
    example.pop("episode", None)
    parts = [
        f"## {proposal.id}: {headline(proposal)} ({day(proposal.created)})",
        proposal.summary,
        f"One occurrence: {json.dumps(example, ensure_ascii=False)}" if example else "",
        *(backtest.summary() for backtest in proposal.backtests),
        proposal.diff,
    ]
    return "\n\n".join(filter(None, parts))
