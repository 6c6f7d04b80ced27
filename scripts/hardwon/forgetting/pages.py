"""What forgotten sessions left in the wiki: pages, their names, and all that refers to those."""

import re
from urllib.parse import quote

from hardwon.forgetting.records import ERASED, drop_from_log, session_of
from hardwon.memory.skills import Skill, read_purpose
from hardwon.mistakes.survey import Survey
from hardwon.proposals.proposal import read_proposals, save
from hardwon.store.files import Files
from hardwon.text import one_line
from hardwon.wiki.pages import (
    ARCHIVE,
    PATTERNS,
    Pattern,
    log,
    read_patterns,
    write_index,
    write_pattern,
)
from hardwon.wiki.read_log import readings, write_readings


def erase(files: Files, survey: Survey, gone: set[str]) -> set[str]:
    """Returns the ids of the mistakes whose pages have lost a detector."""
    if not (files.folder / "wiki").is_dir():
        return set()
    pages = read_patterns(files)
    taken = {name for page in pages for name in (page.name, *page.merged)}
    renamed: dict[str, str] = {}  # Empty for a page that is gone altogether.
    undetected: set[str] = set()
    for page in (page for page in pages if page.sessions & gone):
        left = _without(page, survey, gone)
        while left.name in taken:
            left.name += "-2"
        for name in (page.name, *page.merged):  # Signposts keep what merged pages said.
            renamed[name] = left.name if left.episodes else ""
            for folder in (PATTERNS, ARCHIVE):
                files.write(f"{folder}/{name}.md", None)
        if left.episodes:
            taken.add(left.name)
            write_pattern(files, left)
        if left.detectors != page.detectors:
            undetected.update(page.mistakes)
    drop_from_log(files, renamed)
    _follow(files, renamed)
    write_readings(files, [reading for reading in readings(files) if reading.session not in gone])
    log(files, f"The user had {len(gone)} of the sessions forgotten.")
    write_index(files)
    return undetected


def _without(page: Pattern, survey: Survey, gone: set[str]) -> Pattern:
    """Nobody can tell which of a model's words came from which session, so all of them go."""
    episodes = [ref for ref in page.episodes if session_of(ref) not in gone]
    made = [mistake for mistake in survey.mistakes if mistake.episode in episodes]
    own = [mistake for mistake in made if mistake.id in page.mistakes]
    sentences = list(dict.fromkeys(mistake.own_sentence for mistake in own))
    title = one_line(sentences[0], 160) if own else page.kind.capitalize()
    return page.model_copy(
        update={
            "name": Skill.of_rule(own[0].user_said or title if own else title).name,
            "title": title,
            "text": f"# {title}\n\n{ERASED} It is written anew when the pattern recurs.",
            "episodes": episodes,
            "mistakes": list(dict.fromkeys(mistake.id for mistake in own)),
            "signatures": sentences,
            "detectors": [d for d in page.detectors if any(m.detector == d for m in made)],
            "evidence": [
                line for line in page.evidence if not any(f"({id}/" in line for id in gone)
            ],
            "merged": [],
            "question": "",
            "considered": 0,
        }
    )


def _follow(files: Files, renamed: dict[str, str]) -> None:
    def anew(names: list[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (renamed.get(name, name) for name in names))))

    for proposal in read_proposals(files):
        if renamed.keys() & proposal.patterns:
            save(files, proposal.model_copy(update={"patterns": anew(proposal.patterns)}))
    for path in (path for path in files.under("skills") if path.endswith("/PURPOSE.md")):
        purpose = read_purpose(files, path.split("/")[1])
        if renamed.keys() & purpose.patterns:
            purpose.patterns = anew(purpose.patterns)
            files.write(path, purpose.render())
    for path in (path for path in files.under("wiki") if path.endswith(".md")):
        text = files.read(path) or ""
        for old, new in renamed.items():
            names = f"{re.escape(old)}|{re.escape(quote(old))}"
            link = rf"\[[^\]\n]*\]\(([^)\s]*/)?(?:{names})\.md[^)\s]*\)"
            text = re.sub(
                link, rf"[{new}](\g<1>{quote(new)}.md)" if new else "an erased page", text
            )
        files.write(path, text)
