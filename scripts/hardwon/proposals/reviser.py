"""The reviser: it checks that the user changed their mind, and words the rule that holds now."""

from pathlib import Path

from hardwon.mistakes.survey import Survey
from hardwon.mistakes.user_messages import said_in
from hardwon.model.ask import Answer, Question, ask
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.proposals.changes_of_mind import Revision, refusal
from hardwon.proposals.proposal import headline
from hardwon.proposals.remarks import Remark
from hardwon.store.project import Project
from hardwon.text import whole_sentences
from hardwon.traces.episodes import read_episodes
from hardwon.traces.sendable import Sendable
from hardwon.wiki.cases import day

REVISER_USD = 0.10
_CHARACTERS = 12_000
_EARLIER = 3


def revise(
    runner: Runner, project: Sendable, survey: Survey, remark: Remark, reply_cache: Path
) -> Answer[Revision]:
    rules = (f"{rule.id} ({day(rule.since)}):\n{rule.told.strip()}" for rule in remark.rules)
    cited = {
        (id, ref)
        for r in remark.rules
        for p in r.lessons
        for id in p.mistakes
        for ref in p.episodes
    }
    earlier = [m for m in survey.mistakes if (m.id, m.episode) in cited and m.user_said]
    ids, session = {m.id for m in remark.mistakes}, remark.message and remark.message.session
    alike = [m for m in survey.mistakes if m.id in ids and m.session != session]
    before = sorted([*earlier[-_EARLIER:], *alike[-_EARLIER:]], key=lambda m: m.at)
    said = [f"On {day(m.at)}: {m.user_said}" for m in before]
    prompt = sections(
        data("The rules, each with its name and date", "\n\n".join(rules), _CHARACTERS),
        data("What the developer had said in earlier sessions", "\n".join(said)),
        data(f"On {day(remark.at)}", _in_context(project, remark), _CHARACTERS),
    )
    question = Question("proposer", instructions(__file__), prompt, Revision, REVISER_USD)
    return ask(runner, question, lambda reply: refusal(project.files(), remark, reply), reply_cache)


def _in_context(project: Project, remark: Remark) -> str:
    """Only the whole message shows whether a wish is for one task."""
    if proposal := remark.rejected:
        offered = (
            f"They were offered this: {headline(proposal)}\n{proposal.diff[: _CHARACTERS // 4]}"
        )
        return f"{offered}\nThey rejected it, and said: {remark.said}"
    assert remark.message
    messages = said_in(read_episodes(project, remark.message.session))
    whole = next((one.text for one in messages if one.ref == remark.message.ref), remark.said)
    whole = whole_sentences(whole, _CHARACTERS // 2)
    return f"They said: {remark.said}\nThe whole of their last message about it: {whole}"
