"""What a rule forbids or prescribes, read from its words by code. Bans are read in English."""

import re
import shlex
from collections.abc import Iterator

from hardwon import hosts
from hardwon.actions.action import Action, typed
from hardwon.actions.match import Match
from hardwon.actions.programs import launched
from hardwon.actions.shell import Command, commands
from hardwon.memory.instructions import Instruction
from hardwon.wording import CODE, FORBIDS, NOT, RATHER_THAN, WITHOUT

_THINGS = rf"({CODE}(?:(?:, | or |, or |/){CODE}){{0,8}}|[\w./-]+(?: [\w./=-]+){{0,5}})"
_FORBIDDEN_COMMAND = re.compile(
    rf"(?:{FORBIDS}(?: ever)?(?: (?:use|using|run|running|call|calling|invoke))?|(?:, |\(){NOT}"
    rf"|{RATHER_THAN})(?: (?:bare|plain|raw))? {_THINGS}",
    re.IGNORECASE,
)
_FORBIDDEN_FILE = re.compile(
    rf"{FORBIDS}(?: manually| directly)? (?:edit|modify|change|touch)\w*:?"
    rf"(?: (?:the|any|anything|files?|in|under)){{0,3}} {_THINGS}",
    re.IGNORECASE,
)
# A ban that is narrowed in any way is not broken by every use, so only these words may follow it.
_EMPHASIS = re.compile(
    r" (?:directly|manually|yourself|here|anywhere|ever|at all|by hand|in this \w+"
    r"|commands?|flags?|files?|folder|directory)\b| (?:because|since|which|-+) .*"
)
_CONDITION = re.compile(
    rf"\W*(?:unless|{WITHOUT}|when\w*|while|if|except|before|after|once|on|in|inside|during|for)\b"
    r"(?! this (?:repo|project|codebase))",
    re.IGNORECASE,
)
_ASIDE = re.compile(r" ?\([^()]*\)")
_BETWEEN_CLAUSES = re.compile(r"[:,()\u2013\u2014]")
_END_OF_SENTENCE = re.compile(r"[.;!?](?:\s|$)|\n\s*[-*+] ")
# "Tests use fixtures, not git" forbids no command.
_ADVICE = re.compile(r"\W*(?:(?:always|only|we) )*(?:use|run|prefer)\b", re.IGNORECASE)
_LEADS_A_LIST = re.compile(
    rf"\W*(?:(?:you|we) )?(?:{FORBIDS}(?: ever)?(?: (?P<verb>\w+))?|forbidden|banned|prohibited)"
    r"(?: (?:any|of|the|these|following|commands?|tools?|files?))*\W*",
    re.IGNORECASE,
)
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:[\u274c\u26d4\u2717\U0001f6ab] *)?")


def spelled_out(rule: Instruction) -> str:
    """Its text, in which each item of a list under "Never use" says so itself."""
    lead, depth, lines = _LEADS_A_LIST.fullmatch(rule.lead), -1, []
    for line in rule.text.replace("**", "").split("\n"):
        item = _ITEM.match(line)
        rest, indent = line[item.end() if item else 0 :], len(line) - len(line.lstrip())
        lead = lead if indent > depth or not item else None
        if new := _LEADS_A_LIST.fullmatch(rest):
            lead, depth = new, indent if item else -1
        elif item and lead and not re.match(FORBIDS, rest, re.IGNORECASE):
            verb = lead["verb"] or ("use" if rest.startswith("`") else "")
            line = " ".join(filter(None, ["- Never", verb, rest]))
        lines.append(line)
    return "\n".join(lines)


def banned_commands(rule: str, part: str = "") -> list[Match]:
    """Each lets through what the rule itself asks for: `uv run pytest`, where it bans `pytest`.

    With `part`, only the bans in that part of the rule.
    """
    said = _banned(_FORBIDDEN_COMMAND, part or rule)
    # The shell would read the escape in "not raw `\t`" as a program called t.
    bans = [command for ban in said if ban[:1] != "\\" for command in commands(ban)[:1]]
    others = [command for command in named_commands(rule) if command not in bans] if bans else []
    return [Match(_words(ban), _exceptions(ban, others), hosts.SHELL) for ban in bans]


def _words(command: Command) -> list[str]:
    return [word for word in (*command.variables, *command.words) if word.strip()]


def _exceptions(ban: Command, others: list[Command]) -> list[str]:
    """A word by which each such form differs from the ban."""
    is_banned, found = Match(_words(ban), tools=hosts.SHELL), []
    for other in others:
        # "Never run `python` directly; use `uv run`" names only the beginning of the right form.
        is_launcher = launched(Command((*other.words, *ban.words))) == ban.words
        if is_launcher or is_banned(as_action(other)):
            found += [word for word in _words(other) if word not in _words(ban)][:1]
    return found


def as_action(command: Command) -> Action:
    return typed(" ".join([*command.variables, shlex.join(command.words)]))


def banned_files(rule: str) -> list[str]:
    return [ban.removeprefix("./").strip("/") for ban in _banned(_FORBIDDEN_FILE, rule)]


def _banned(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    for match in pattern.finditer(text):
        quoted = re.findall(CODE, match[1])
        opening = _END_OF_SENTENCE.split(text[max(match.start() - 200, 0) : match.start()])[-1]
        start = match.end() if quoted else match.start(1)
        # A condition may stand in a parenthesis or after one.
        following = text[start : start + 300]
        sentences = (_END_OF_SENTENCE.split(t)[0] for t in (_ASIDE.sub("", following), following))
        splits = [_BETWEEN_CLAUSES.split(sentence.replace("\n", " ")) for sentence in sentences]
        clause = splits[0][0]
        if any(_CONDITION.match(part) for part in (opening, *splits[0][1:2], *splits[1][1:2])):
            continue
        rest = _EMPHASIS.sub("", clause).strip(" *_")
        is_label = re.fullmatch(rf"{FORBIDS} \w+:", text[match.start() : match.end() + 1], re.I)
        if quoted and not rest:
            yield from (code.strip("`") for code in quoted)
        elif quoted or rest.startswith(("any ", "these", "the following")) or is_label:
            continue  # It is narrowed, or it only leads a list.
        elif re.match(FORBIDS, match[0], re.IGNORECASE) or _ADVICE.match(opening):
            yield rest  # Words that narrow it become arguments, which no command has.


def named_commands(text: str) -> list[Command]:
    """Those in backticks, in a fence, or indented as code."""
    lines = [code.strip("`") for code in re.findall(CODE, text)]
    lines += [line for block in text.split("```")[1::2] for line in block.splitlines()[1:]]
    lines += [line for line in text.splitlines() if line.startswith("    ")]
    return [command for line in lines for command in commands(line)]
