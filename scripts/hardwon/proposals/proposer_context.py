"""All that the proposer may read: what it is shown first, and what its one tool returns."""

from hardwon.actions.shell import has_word
from hardwon.masking import mask
from hardwon.memory import frontmatter
from hardwon.memory.agents import read_specialists, specialist_path
from hardwon.memory.instructions import rules
from hardwon.memory.rulebook import RULE_LISTS, Rulebook
from hardwon.memory.similarity import closest
from hardwon.memory.skills import read_skills, skill_path
from hardwon.model.prompts import data, sections
from hardwon.proposals import impact_log
from hardwon.proposals.failure import Failure
from hardwon.proposals.instruction_edits import is_editable
from hardwon.proposals.proposal import pending, read_proposals
from hardwon.proposals.told import nearest, own_rules, users_files
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import one_line, shorten
from hardwon.traces.episodes import find_episode
from hardwon.traces.excerpts import WHOLE_EXCERPT, excerpt
from hardwon.wiki.cases import day
from hardwon.wiki.pages import INDEX, LOGS, current_patterns, read_patterns
from hardwon.wiki.read_log import readings

# Every list is cut to its most relevant few, so that a round costs the same in any year.
_LISTED = 8
_NEIGHBOURS = 5  # Other pages, and other proposals. The read tool has the rest.
_RULES_CHARACTERS = 10_000
_IMPACT_CHARACTERS = 2_500
_READ_CHARACTERS = 5_000


class ProposerContext:
    def __init__(self, project: Project, files: Files, with_wiki: bool = True) -> None:
        self._project = project
        self._files = files
        self._with_wiki = with_wiki
        found = users_files(project, everywhere=True)
        self._instructions = {file.path: file.text for file in found}
        self._rules = [rule for file in found for rule in rules(file)]
        self.project_rules = [rule.text for rule in self._rules]
        self.editable = [file.path for file in found if is_editable(file)]
        self.showed_all = False  # Whether the overview had every rule that the agent is told.

    def overview(self, failure: Failure) -> str:
        about = f"{failure.pattern.text} {failure.mistake.failed} {failure.mistake.cure.call}"
        related = closest(about, self._rules, lambda rule: rule.text)[:_LISTED]
        waiting = (frontmatter.split(p.added)[1] for p in pending(self._files)[-_LISTED:])
        return sections(
            data("Proposals that wait for the user", "\n".join(one_line(w, 300) for w in waiting)),
            self._wiki(about, failure) if self._with_wiki else "",
            data(
                "The nearest rules in the agent's instructions",
                "\n".join(f"{rule.path}: {one_line(rule.text, 300)}" for rule in related),
            ),
            data("Lines of its instructions that name what failed", self._naming(failure)),
            self._memory(about, failure),
        )

    def read(self, name: str) -> str:
        name = name.strip().strip("`")
        text = self._instructions.get(name) or self._file(name) or self._episode(name)
        if not text:
            return "There is nothing of that name. Use a name that you were given."
        return data("It says", text, _READ_CHARACTERS)

    def _naming(self, failure: Failure) -> str:
        """One line among hundreds may be the cause, and share no other word with the failure."""
        mistake = failure.mistake
        worked = f"{mistake.cure.call} {mistake.cure.subject}".replace(mistake.failed, "")
        arguments = (word.rpartition("/")[2] for word in mistake.failed.split()[1:])
        names = [
            word.strip("\"'") for word in arguments if len(word) > 3 and not has_word(worked, word)
        ]
        names = [mistake.failed, *(name for name in names if not name.isalpha())][:_LISTED]
        found = [
            f"{path}, line {number}: {shorten(line, 300)}"
            for path, text in self._instructions.items()
            for number, line in enumerate(text.split("\n"), 1)
            if any(has_word(line, name) for name in names)
        ]
        return "\n".join(found[:_NEIGHBOURS])

    def _wiki(self, about: str, failure: Failure) -> str:
        others = [
            page for page in current_patterns(self._files) if page.name != failure.pattern.name
        ]
        pages = closest(about, others, lambda page: page.text)[:_NEIGHBOURS]
        index = "\n".join(f"{page.name}: {page.title}" for page in pages)
        return sections(data("index.md", index), data("skill-impact.md", self._impact(failure)))

    def _impact(self, failure: Failure) -> str:
        """Entries about this failure, then what was turned down, then the newest few by title."""
        proposals = read_proposals(self._files)
        failed = {proposal.id for proposal in proposals if proposal.failed}
        related = {
            proposal.id for proposal in proposals if failure.pattern.name in proposal.patterns
        }
        newest_first = impact_log.entries(self._files)[:0:-1]
        own = [entry for entry in newest_first if impact_log.id_of(entry) in related]
        others = [entry for entry in newest_first if impact_log.id_of(entry) not in related]
        # An entry about no proposal tells of a trial by hand, or of a rule that was removed.
        warnings = [entry for entry in others if impact_log.id_of(entry) in {"", *failed}]
        titles = [
            entry.partition("\n")[0] + "\n"
            for entry in others[:_NEIGHBOURS]
            if entry not in warnings
        ]
        shown = ""
        for entry in (
            shorten(mask(e), _IMPACT_CHARACTERS // 3) for e in (*own, *warnings, *titles)
        ):
            if len(shown) + len(entry) > _IMPACT_CHARACTERS:
                break
            shown += entry
        return shown

    def _memory(self, about: str, failure: Failure) -> str:
        told = own_rules(self._files)
        shown = nearest(told, about, _RULES_CHARACTERS)
        self.showed_all = len(shown) == len(told) and len(self._rules) <= _LISTED
        listed = (f"{t.id} ({day(t.own.since)}): {t.shown}" for t in shown if t.own)
        book, names = Rulebook(self._files), {one.id for one in told}
        library = [rule.skill for rule in book.rules if rule.skill and rule.id not in names]
        skills = closest(about, library, lambda s: f"{s.description} {s.body}")[:_LISTED]
        tried = {proposal.name for proposal in failure.options.earlier}
        return sections(
            data("The rules in force, each with its name and date", "\n".join(listed)),
            *(
                data(title, "\n".join(f"{r.name}: {one_line(r.description, 160)}" for r in some))
                for title, some in (("Other skills", skills), ("Specialists", book.specialists))
            ),
            *(
                data(f"The skill {r.name}", r.text)
                for r in book.rules
                if r.skill and r.name in tried
            ),
            *(
                data(f"The prompt of {s.name}", s.prompt)
                for s in book.specialists
                if s.name in tried
            ),
        )

    def _file(self, name: str) -> str | None:
        paths = {path.rpartition("/")[2]: path for path in RULE_LISTS.values()}
        paths |= {s.name: specialist_path(s.name) for s in read_specialists(self._files)}
        paths |= {skill.name: skill_path(skill.name) for skill in read_skills(self._files)}
        if self._with_wiki:
            paths |= {path.rpartition("/")[2]: path for path in (INDEX, LOGS, impact_log.IMPACT)}
            for page in read_patterns(self._files):
                paths = {page.name: page.path} | paths | {f"patterns/{page.name}.md": page.path}
        paths |= {path: path for path in paths.values()}
        path = paths.get(name) or paths.get(name.removesuffix(".md"))
        return self._files.read(path) if path else None

    def _episode(self, ref: str) -> str | None:
        # Episodes that nobody has read stay unread: the gate proves lessons on them.
        if all(reading.episode != ref for reading in readings(self._files)):
            return None
        episode = find_episode(self._project, ref)
        return excerpt(episode, limit=WHOLE_EXCERPT) if episode else None
