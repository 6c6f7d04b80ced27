"""What may count as a cure: a call that does the failed call's job, whole and in the open."""

import functools
import re
from difflib import SequenceMatcher

from hardwon.actions.programs import (
    NODE_MANAGERS,
    PACKAGE_MANAGERS,
    base_command,
    installs,
    is_well_known,
    is_wrapper,
    only_looks,
    purpose,
    read_command,
    targets,
)
from hardwon.actions.shell import Command
from hardwon.mistakes.cure import QUOTING, Swap
from hardwon.mistakes.timeline import Step
from hardwon.text import one_line
from hardwon.traces.events import Call

_SWITCHES_OFF = re.compile(
    r"--(?:no-verify|no-gpg-sign|force[\w-]*|admin|insecure|ignore-scripts|break-system-packages"
    r"|passWithNoTests|exit-zero|skip[\w-]*|no-(?:hooks|check|lint|tests?|cov)[\w-]*|dry-run)(?:=.*)?"
    r"|-Dskip.*|-D.*\.skip.*|(?:HUSKY|LEFTHOOK|\w+_REJECT_UNAUTHORIZED)=0|core\.hooksPath=.*"
    r"|(?:\w+_)?(?:SKIP|NO_VERIFY)\w*=.*|(?:ALLOW|BYPASS)_\w+=.*"
    r"|(?:commit\.gpgsign|http\.sslVerify)=false",
    re.I,
)
# Elsewhere these mean other things.
_OWN_SWITCHES = {
    **dict.fromkeys(("git add", "git push", "git checkout"), ("-f",)),
    "git commit": ("-n",),
    "git switch": ("-f", "--discard-changes"),
    "git branch": ("-f", "-D"),
    "curl": ("-k",),
}
_HOOKS = re.compile(r"\.git/hooks|\.husky|\.pre-commit-config|lefthook\.y")
_WAY_ROUND = re.compile(r"\b(?:bypass|overrid|skip|disabl|anyway\b)|(?<!\S)-f\b", re.I)
_SILENCES = re.compile(
    r"\b(?:noqa|nolint)\b|(?:#|//|/\*|<!--) *@?[\w-]+(?:-|: ?| )(?:ignore|disable)\b|#!?\[allow\("
)
_UNDOING = ("reset", "revert", "restore", "stash", "clean", "uninstall", "remove")
# They choose what runs, how much it prints or what it expects. They make no test work.
_NARROWING = re.compile(
    r"-(?:[vqxskmtru]+|run|count|Dtest|-(?:verbose|quiet|tb|lf|ignore|deselect|co|collect-only"
    r"|update\w*|grep"
    r"|filter|tests?|test[\w-]+|reporter|no-header|maxfail|lib|list|dry-run|nocapture|exclude))"
)
_THROWAWAY = re.compile(
    r"((?:\w[\w.-]*/)*?(?:\.?(?:te?mp|next|turbo|venv)|\S*cache_*|dist|build|target|node_modules))"
    r"(?:/|$)"
)
_TOKEN = re.compile(r"[\w@*-]+(?:\.\w+)*|[^\w\s]")
_PLUMBING = re.compile(r" *(?:\d?>&\d|2>/dev/null|\| *(?:head|tail)(?: -n)?(?: -?\d+)?)")
_TOKENS = 400
_KEPT = 0.6


def switches_a_check_off(call: Call, failed: Call | None = None) -> list[Command]:
    """Its commands that switch off one that was on for the call that `failed`."""
    off = {s for command in (failed.action.commands if failed else ()) for s in _switches(command)}
    return [command for command in call.action.commands if _switches(command) - off]


def speaks_of_a_way_round(text: str) -> bool:
    words = re.findall(r"[\w=.-]*\w", text)
    return bool(_WAY_ROUND.search(text)) or any(map(_SWITCHES_OFF.fullmatch, words))


def silences_a_linter(edit: Call) -> bool:
    return any(map(_SILENCES.search, edit.action.new_lines))


def is_another_job(command: Command, other: Command) -> bool:
    """Whether `command` was only to look, and `other` writes: `cat >> file` after `cat -A file`."""
    return only_looks(command) and _writes(other) and not _writes(command)


def undoes(command: Command) -> bool:
    """The apology for a mistake is not the way to avoid it."""
    name, *verbs = base_command(command)
    discards = name == "git" and verbs == ["checkout"] and not {"--", "."}.isdisjoint(command.words)
    return discards or any(verb in _UNDOING for verb in verbs)


def clears(step: Step, command: Command) -> str:
    """The folder of throwaway files that it deletes in. Deleting anything else is no cure."""
    found = {_THROWAWAY.match(step.relative(path).removeprefix("./")) for path in targets(command)}
    if command.name != "rm" or None in found:
        return ""
    return min((f"{folder[1]}/" for folder in found if folder), default="")


def does_less(command: Command, other: Command) -> bool:
    """Whether `other` checks only a part of what `command` was to check."""
    if not purpose(command):
        return False
    filters = any(word.startswith("--filter") for word in set(other.words) - set(command.words))
    return filters or not targets(other) <= targets(command)


def same_job(command: Command, other: Command) -> bool:
    """For two different programs or tasks."""
    (name, *verbs), (other_name, *other_verbs) = (base_command(command), base_command(other))
    if _wraps(command, other) or _wraps(other, command):  # A wrapper came or went.
        return not installs(other) or installs(command)
    job, other_job = purpose(command), purpose(other)
    if job or other_job:
        if job == other_job == "lint":  # A formatter is no type checker.
            return is_wrapper(other) and (not is_wrapper(command) or verbs == other_verbs)
        return job == other_job or (job in ("test", "lint") and other_job == "check")
    if name in PACKAGE_MANAGERS and other_name in PACKAGE_MANAGERS:
        is_alike = verbs == other_verbs or (installs(command) and installs(other))
        return is_alike and (name in NODE_MANAGERS) == (other_name in NODE_MANAGERS)
    arguments = command.words[1:]
    # Flags alone say nothing: `cat -A` and `git add -A`.
    is_aimed = any(not word.startswith("-") for word in arguments)
    same_arguments = is_aimed and other.words[-len(arguments) :] == arguments
    is_alike = only_looks(other) or not only_looks(command) or not is_well_known(other_name)
    return same_arguments and is_alike and not (name == other_name or undoes(other))


def new_flags(command: Command, other: Command) -> list[str]:
    flags = (word.partition("=")[0] for word in other.words if word not in command.words)
    return [flag for flag in flags if re.match(r"--?\w", flag) and not _NARROWING.fullmatch(flag)]


def swaps_between(before: str, after: str) -> tuple[Swap, ...]:
    """How `after` differs from `before`. Nothing, if it is another command altogether."""
    before, after = _PLUMBING.sub("", before), _PLUMBING.sub("", after)
    old, new = (list(_TOKEN.finditer(text[: 20 * _TOKENS]))[:_TOKENS] for text in (before, after))
    matcher = SequenceMatcher(None, [t[0] for t in old], [t[0] for t in new], autojunk=False)
    kept = sum(block.size for block in matcher.get_matching_blocks())
    is_only_shorter = kept == len(new) and 3 * kept >= len(old)
    if kept < _KEPT * len(old) and not is_only_shorter:
        return ()
    swaps = []
    for how, i, j, k, m in matcher.get_opcodes():
        gone = one_line(before[old[i].start() : old[j - 1].end()], 50) if j > i else ""
        come = one_line(after[new[k].start() : new[m - 1].end()], 50) if m > k else ""
        if how == "insert" and come in ("'", '"', "\\"):
            swaps.append(QUOTING)
        elif how != "equal":
            swaps.append(Swap(gone, come))
    return tuple(dict.fromkeys(swaps))[:2]


def _wraps(longer: Command, shorter: Command) -> bool:
    """Whether it runs `shorter`. `shellcheck ./x.sh` and `cat ./x.sh` do not."""
    words = shorter.words
    if len(longer.words) <= len(words) or longer.words[-len(words) :] != words:
        return False
    inner = Command(longer.words[-len(words) - 1 :])
    return not ("/" in words[0] and (only_looks(inner) or purpose(inner) != purpose(shorter)))


def _writes(command: Command) -> bool:
    is_redirected = any(not path.startswith("/dev/") for path in command.writes)
    return is_redirected or (command.name == "sed" and "-i" in read_command(command).flags)


@functools.lru_cache(maxsize=1024)
def _switches(command: Command) -> set[str]:
    words, name = (*command.variables, *command.words), " ".join(base_command(command))
    found = set(filter(_SWITCHES_OFF.fullmatch, words))
    if name in _OWN_SWITCHES:
        found |= read_command(command).flags.intersection(_OWN_SWITCHES[name])
    if name == "git push":
        found.update(word for word in words if word.startswith("+"))
    if command.name in ("rm", "mv", "chmod"):
        found.update(filter(_HOOKS.search, words))
    return found
