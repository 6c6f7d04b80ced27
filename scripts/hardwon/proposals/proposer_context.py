"""All that the proposer may read: what it is shown first, and what its one tool returns."""

from collections.abc import Sequence

from hardwon import hosts
from hardwon.masking import mask
from hardwon.memory import frontmatter
from hardwon.memory.agents import read_specialists, specialist_path
from hardwon.memory.instructions import InstructionFile, rules
from hardwon.memory.rulebook import RULE_LISTS, Rulebook
from hardwon.memory.similarity import closest
from hardwon.memory.skills import read_skills, skill_path
from hardwon.model.prompts import data, sections
from hardwon.proposals import impact_log
from hardwon.proposals.failure import Failure
from hardwon.proposals.given_files import GivenFiles, lines_naming, nearest_lines
from hardwon.proposals.instruction_edits import is_editable
from hardwon.proposals.proposal import pending
from hardwon.proposals.told import nearest, own_rules
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import count, one_line
from hardwon.traces import raw_files
from hardwon.traces.episodes import Episode, find_episode
from hardwon.traces.excerpts import WHOLE_EXCERPT, excerpt
from hardwon.wiki.cases import day
from hardwon.wiki.pages import INDEX, LOGS, current_patterns, read_patterns
from hardwon.wiki.read_log import readings

# Every list is cut to its most relevant few, so that a round costs the same in any year.
_LISTED = 8
_NEIGHBOURS = 5  # Other pages, and other proposals. The read tool has the rest.
_HELPERS = 3
_HELPER_CHARACTERS = 2_000
_RULES_CHARACTERS = 10_000
_IMPACT_CHARACTERS = 2_000
_READ_CHARACTERS = 5_000


class ProposerContext:
    def __init__(
        self,
        project: Project,
        files: Files,
        with_wiki: bool = True,
        episodes: Sequence[Episode] = (),
    ) -> None:
        """Of the user's files, only those count that the agent had in the failing `episodes`."""
        self._project = project
        self._files = files
        self._with_wiki = with_wiki
        given = self._given = GivenFiles(project, episodes)
        self._users_files = [*given.used, *given.instructions, *given.unused]
        self.project_rules = [rule.text for file in given.always for rule in rules(file)]
        self.editable = [file.path for file in self._users_files if is_editable(file)]
        self.showed_all = False  # Whether the overview had every rule that the agent is told.

    def overview(self, failure: Failure) -> str:
        given = self._given
        about = f"{failure.pattern.text} {failure.mistake.failed} {failure.mistake.cure.call}"
        waiting = (
            f"{p.name}: {frontmatter.split(p.added)[1]}" for p in pending(self._files)[-_LISTED:]
        )
        return sections(
            data("Proposals that wait for the user", "\n".join(one_line(w, 300) for w in waiting)),
            self._wiki(about, failure) if self._with_wiki else "",
            data("The nearest rules in the agent's instructions", _nearest(given.always, about)),
            data(
                "The agent noted this for itself in auto memory, and it did not help. "
                "It is no rule in force, and no reason to answer `none`",
                _nearest(given.auto_memory, about),
            ),
            self._causes(about, failure),
            self._memory(about, failure),
        )

    def read(self, name: str) -> str:
        name = name.strip().strip("`")
        theirs = next((file.text for file in self._users_files if file.path == name), None)
        text = theirs or self._file(name) or self._episode(name)
        if not text:
            return "There is nothing of that name. Use a name that you were given."
        return data("It says", text, _READ_CHARACTERS)

    def _causes(self, about: str, failure: Failure) -> str:
        """The lines of the user's files that may have led to it."""
        given = self._given
        names = given.names_of(failure.most_telling)
        # One that a single episode of many used, and that names nothing, was there by chance.
        often = [f for f in given.used if given.uses[f.path] >= min(2, len(given.episodes))]
        naming = [file for file in given.used if lines_naming([file], names)]
        used = list(dict.fromkeys(naming + often))[:_HELPERS]
        return sections(
            data(
                "Lines of its instructions that name what failed",
                "\n".join(lines_naming(given.instructions, names)[:_NEIGHBOURS]),
            ),
            *(
                data(
                    f"A command, skill or agent that was in use in {given.uses[file.path]} of "
                    f"{count(len(given.episodes), 'failing episode')}. It holds only while it is "
                    "used. If a line of it leads to the failure, mend that line",
                    f"{file.path}\n{nearest_lines(file, names, about, _HELPER_CHARACTERS)}",
                )
                for file in used
            ),
        )

    def _wiki(self, about: str, failure: Failure) -> str:
        others = [
            page for page in current_patterns(self._files) if page.name != failure.pattern.name
        ]
        pages = closest(about, others, lambda page: page.text)[:_NEIGHBOURS]
        index = "\n".join(f"{page.name}: {page.title}" for page in pages)
        return sections(
            data("index.md", index),
            data("What came of earlier edits", self._impact(about, failure)),
        )

    def _impact(self, about: str, failure: Failure) -> str:
        """The failure brings its own history."""
        outcomes = impact_log.outcomes(self._files, apart_from=failure.options.earlier)
        room, nearest_first = _IMPACT_CHARACTERS, closest(about, outcomes[::-1], str)
        return "\n".join(one for one in nearest_first if (room := room - len(one)) >= 0)

    def _memory(self, about: str, failure: Failure) -> str:
        told = own_rules(self._files)
        shown = nearest(told, about, _RULES_CHARACTERS)
        self.showed_all = len(shown) == len(told) and len(self.project_rules) <= _LISTED
        only = {"": "", **{host: f", only in {title}" for host, title in hosts.TITLES.items()}}
        listed = (f"{t.id} ({day(t.own.since)}{only[t.host]}): {t.shown}" for t in shown if t.own)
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
            # These tell of every page and proposal.
            if not self._project.withholds(*raw_files.sessions(self._project)):
                paths |= {p.rpartition("/")[2]: p for p in (INDEX, LOGS, impact_log.IMPACT)}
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


def _nearest(files: list[InstructionFile], about: str) -> str:
    found = closest(about, (rule for file in files for rule in rules(file)), lambda rule: rule.text)
    return "\n".join(f"{rule.path}: {one_line(mask(rule.text), 300)}" for rule in found[:_LISTED])
