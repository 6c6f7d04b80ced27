"""What a command is for, whichever way it was launched."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from hardwon.actions.aliases import ALIASES
from hardwon.actions.shell import MAX_COMMANDS, Command, only_shows, parse


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SHELLS = _set("sh bash zsh dash")
_INTERPRETER = re.compile(r"python[\d.]*|py|node|ruby|perl|php|tsx|ts-node|sh|bash|zsh|dash")
_LAUNCHERS = _set("npx bunx uvx pnpx sudo")
_RUNNERS = _set("uv poetry pipenv pdm hatch rye pixi conda pipx")  # `X run PROGRAM`
_EXECUTORS = _set("bundle npm pnpm yarn mise direnv asdf")  # `X exec PROGRAM`
NODE_MANAGERS = _set("npm pnpm yarn bun")
PACKAGE_MANAGERS = NODE_MANAGERS | _set("pip pip3 uv poetry pipenv pdm conda")
_TASK_RUNNERS = _set("make just task mise rake gradle gradlew mvn mvnw sbt tox nox turbo nx mix")
_INSTALLS = _set("install i add ci sync pip")
_ONE_VERB = _set(
    "git go cargo dotnet deno swift bazel composer bundle gem brew apt apt-get terraform helm ruff "
    "golangci-lint flutter dart rails manage.py kubectl docker-compose playwright cmake zig"
)
_TWO_VERBS = _set("gh glab docker podman aws az gcloud")
_WITH_VERBS = _ONE_VERB | _TWO_VERBS | _TASK_RUNNERS | PACKAGE_MANAGERS
_FLAGS_WITH_VALUE = _set(
    "-C -c -f -R --repo --prefix --filter --dir --cwd --with --project --group "
    "--git-dir --work-tree"
)
# Those of launchers. Elsewhere, several of them take no value.
_LAUNCH_FLAGS_WITH_VALUE = _FLAGS_WITH_VALUE | _set(
    "--extra --python --package --directory --env-file --only-group --no-group --from --spec "
    "--with-requirements --with-editable --index --name --environment --workspace --require "
    "--import --loader --user -p -n -e -w -r -W -X -F"
)
_SUDO_FLAGS_WITH_VALUE = _set("-u -g -h -p -C -D -U --user --group --host --chdir")
# Somewhere among their arguments begins the command that they run.
_WRAPPERS = _set("xargs command rtk ssh docker podman kubectl watch")
_OF_REPOSITORIES = _set("git gh glab")
# These take `-name` for one flag, and not for four.
_LONG_AFTER_ONE_DASH = _set("find go java javac terraform openssl ffmpeg gcc clang mvn gradle")
_TAKE_PROSE = _set("--message --body --title --subject --notes --grep")
_GIVES_A_SCRIPT = re.compile(r"-[a-z]*c[a-z]*")
# What follows such a letter is its value.
_LETTERS_WITH_VALUE = {"git commit": "mFCctSu", "git log": "SG", "pytest": "krmpWoc"}
_LONGEST_BUNDLE = 4  # Longer ones are words, as in `xcodebuild -scheme`.
_MOST_NESTED = 3
_GIT_LOOKS = _set(
    "status diff log show blame rev-parse rev-list ls-files ls-tree ls-remote grep remote describe "
    "shortlog reflog cat-file check-ignore merge-base fetch"
)
_LOOKS = _set("view list ls status diff checks watch search show info whoami ps logs")
_VERB = re.compile(r"[a-z][a-zA-Z:_-]*[a-zA-Z\d]*")

_CHECKERS = {
    "test": _set(
        "pytest py.test unittest nose2 tox nox jest vitest mocha ava karma cypress rspec phpunit "
        "pest ctest bats gotestsum ginkgo"
    ),
    "lint": _set(
        "ruff flake8 pylint mypy pyright ty black isort eslint biome oxlint prettier stylelint tsc "
        "golangci-lint staticcheck rubocop shellcheck phpstan ktlint swiftlint pre-commit"
    ),
}
_PURPOSES = {
    "test": _set("test tests runtests spec e2e nextest"),
    "lint": _set("lint vet clippy typecheck types fmt format checkstyle"),
    "build": _set("build compile"),
    "check": _set("check checks verify ci validate"),
}


class Invocation(NamedTuple):
    """A command as its program reads it: `sudo git -C x commit -nm Fix` commits, unverified."""

    launchers: tuple[str, ...]  # The words before the program.
    words: tuple[str, ...]  # From the program on.
    program: str
    subcommand: tuple[str, ...]
    flags: frozenset[str]  # In every spelling, and each of a bundle by itself.
    operands: tuple[str, ...]  # Without messages and titles, in which nothing runs.


@functools.lru_cache(maxsize=4096)
def read_command(command: Command) -> Invocation:
    words = _innermost(command)
    program, *subcommand = base_command(Command(words))
    aliases = ALIASES.get(" ".join([program, *subcommand])) or ALIASES.get(program, {})
    flags, operands = set[str](), list[str]()
    is_text = is_past_flags = False
    for word in words[1:]:
        if is_text or (program in _OF_REPOSITORIES and word[:1] != "-" and " " in word):
            is_text = False
        elif word == "--" and (program in _OF_REPOSITORIES or only_shows(Command(words))):
            is_past_flags = True
        elif is_past_flags or not word.startswith("-"):
            operands.append(word)
        else:
            names, value = _flags_in(word, program, subcommand)
            flags.update(names)
            takes_prose = not _TAKE_PROSE.isdisjoint(aliases.get(name, name) for name in names)
            if value and not takes_prose:
                flags.add(word)
            is_text = takes_prose and not value
    flags.update([long for short, long in aliases.items() if short in flags])
    flags.update([short for short, long in aliases.items() if long in flags])
    launchers = command.words[: len(command.words) - len(words)]
    verbs = tuple(aliases.get(verb, verb) for verb in subcommand)
    return Invocation(launchers, words, program, verbs, frozenset(flags), tuple(operands))


def all_commands(line: str, depth: int = 0) -> tuple[Command, ...]:
    """Also those in substitutions, and in the scripts that it hands to a shell, in order."""
    found, substituted = parse(line)
    if depth == _MOST_NESTED:
        return found
    every = [command for text in substituted for command in all_commands(text, depth + 1)]
    scripts: list[Command] = []  # They follow their pipeline, so as not to split it.
    for number, command in enumerate(found):
        if not command.piped:
            every += scripts
            scripts = []
        every.append(command)
        if script := script_of(command, found[number - 1]):
            inner = all_commands(script, depth + 1)
            scripts += [each._replace(scope=(*command.scope, -number)) for each in inner]
    return tuple((every + scripts)[: 2 * MAX_COMMANDS])


def script_of(command: Command, before: Command | None = None) -> str:
    """What it gives a shell to run: after `-c`, or as that shell's input."""
    if command.name == "eval":
        return " ".join(command.words[1:])
    if only_shows(command) and command.name != "xargs":
        return ""
    shells = (
        n for n, w in enumerate(command.words) if w.rpartition("/")[2] in _SHELLS or w == "ssh"
    )
    if (start := next(shells, -1)) < 0 or command.name in _OF_REPOSITORIES:
        return ""
    name, *arguments = command.words[start:]
    if arguments and (name == "ssh" or any(map(_GIVES_A_SCRIPT.fullmatch, arguments))):
        return next((word for word in arguments if " " in word), command.input)
    if "-s" not in arguments and any(word[:1] != "-" and word != "pipefail" for word in arguments):
        return ""  # It runs a file, which gets the input.
    if command.piped and before and before.name in ("cat", "echo", "printf"):
        return before.input or " ".join(before.words[1:])
    return command.input


def _innermost(command: Command) -> tuple[str, ...]:
    """The words from the program on that does the work, also behind `xargs` or an unknown one."""
    words = launched(command)
    head = Command(words)
    is_wrapper = head.name in _WRAPPERS or (head.name == "find" and "-exec" in words)
    is_unknown = not (is_well_known(head.name) or only_shows(head) or head.name == "man")
    if words[:2] == ("command", "-v") or not (is_wrapper or is_unknown):
        return words
    for start, word in enumerate(words[1:], 1):
        if word in _INSTALLS and not is_wrapper:
            break
        inner = Command(words[start:])
        has_verb = word in _OF_REPOSITORIES | NODE_MANAGERS and base_command(inner)[1:]
        shows = only_shows(inner) and word.isalpha() and word != "test"
        if has_verb or (is_wrapper and (shows or word in ("rm", "perl"))):
            return _innermost(inner)
    return words


def _flags_in(word: str, program: str, subcommand: list[str]) -> tuple[list[str], str]:
    """The flags that one word gives, and the value that is joined to the last."""
    if word.startswith("--") or program in _LONG_AFTER_ONE_DASH:
        name, _, value = word.partition("=")
        return [name], value
    with_value = _LETTERS_WITH_VALUE.get(" ".join([program, *subcommand]), "")
    if word[1 + _LONGEST_BUNDLE :].isalpha() and set(word[:3]).isdisjoint(with_value):
        return [word], ""
    names: list[str] = []
    for at, letter in enumerate(word[1:], 2):
        if not letter.isalpha():
            return names or [word], word[at - 1 :]
        names.append(f"-{letter}")
        if letter in with_value:
            return names, word[at:]
    return [*names, word], ""


def only_looks(command: Command) -> bool:
    """Whether it is run to find something out: `ls`, but also `git log` or `gh pr view`."""
    name, *verbs = base_command(command)
    if name == "git":
        lists = verbs in (["branch"], ["tag"]) and not targets(command)
        return lists or not _GIT_LOOKS.isdisjoint(verbs)
    asks = not _LOOKS.isdisjoint(verbs or command.words[1:2])
    return asks or only_shows(command) or asks_for_help(command)


def is_well_known(program: str) -> bool:
    checks = any(program in checkers for checkers in _CHECKERS.values())
    return checks or program in _WITH_VERBS | _LAUNCHERS or bool(_INTERPRETER.fullmatch(program))


def is_wrapper(command: Command) -> bool:
    """Whether it is a script or a task of the project's own, which may do anything."""
    name, *verbs = base_command(command)
    is_task = name in _TASK_RUNNERS or (name in PACKAGE_MANAGERS and bool(verbs))
    return is_task or is_own_script(command)


def is_own_script(command: Command) -> bool:
    return "/" in launched(command)[0] and "bin/" not in launched(command)[0]


def targets(command: Command) -> set[str]:
    """What it is aimed at: its arguments, without subcommands and flags."""
    named = {"run", ".", *base_command(command)}
    return {word for word in launched(command)[1:] if word[:1] != "-" and word not in named}


def installs(command: Command) -> bool:
    name, *verbs = base_command(command)
    asks = name != "git" and not _INSTALLS.isdisjoint(verbs)
    return asks or (name in PACKAGE_MANAGERS and not verbs)


def asks_for_help(command: Command) -> bool:
    asking = {"--help", "help", "--version", "-V", "version"}
    # Before a value, `-h` names a host.
    return command.words[1:][-1:] == ("-h",) or not asking.isdisjoint(command.words[1:])


def is_inline_script(command: Command) -> bool:
    """Code written for this one call: `python -c`, `node -e`, or a here-document."""
    head, *arguments = launched(command)
    is_interpreter = _INTERPRETER.fullmatch(head.rpartition("/")[2])
    return bool(is_interpreter) and (not arguments or not {"-c", "-e", "-"}.isdisjoint(arguments))


@functools.lru_cache(maxsize=4096)
def launched(command: Command) -> tuple[str, ...]:
    """The words without what only launches them: `uv run python -m pytest -q` is `pytest -q`."""
    words = command.words
    for _ in range(4):
        name, verb = words[0].rpartition("/")[2], words[1] if words[1:] else ""
        if name == "perl" and any(word[:1] == "-" and word.endswith("e") for word in words):
            break  # Its script is the next word, and no file.
        if name == "sudo":
            rest = _past_flags(words[1:], _SUDO_FLAGS_WITH_VALUE)
            rest = rest[next((n for n, word in enumerate(rest) if "=" not in word), 0) :]
        elif name in _LAUNCHERS or (_INTERPRETER.fullmatch(name) and verb not in ("-c", "-e", "-")):
            rest = _past_flags(words[1:], _LAUNCH_FLAGS_WITH_VALUE)
        elif (name in _RUNNERS and verb == "run") or (name in _EXECUTORS and verb == "exec"):
            rest = _past_flags(words[2:], _LAUNCH_FLAGS_WITH_VALUE)
        elif verb in ("run", "exec") and "--" in words and name not in _WITH_VERBS:
            rest = words[words.index("--") + 1 :]  # As tools that supply secrets are used.
        else:
            break
        if not rest or not rest[0]:
            break
        words = rest
    return words


@functools.lru_cache(maxsize=4096)
def base_command(command: Command) -> tuple[str, ...]:
    """The program and its subcommands, without flags and arguments: `gh pr diff`, `npm test`."""
    words = launched(command)
    name = words[0].rpartition("/")[2] or words[0]
    depth = 2 if name in _TWO_VERBS else int(name in _WITH_VERBS)
    rest = _past_flags(words[1:], _LAUNCH_FLAGS_WITH_VALUE if name == "npm" else _FLAGS_WITH_VALUE)
    if rest[:1] == ("run",) and name in _TASK_RUNNERS | PACKAGE_MANAGERS:
        rest = _past_flags(rest[1:])
    verbs: list[str] = []
    for word in rest[:depth]:
        if len(word) > 40 or not _VERB.fullmatch(word):
            break
        verbs.append(word)
    return name[:80], *verbs


def short_form(command: Command) -> str:
    """Its essence as one would type it: `npm run build` is not `npm build`."""
    name, *verbs = base_command(command)
    head = launched(command)[0]
    through_run = ["run"] * ("run" in launched(command) and bool(verbs) and "run" not in verbs)
    return " ".join([head if head.startswith("./") else name, *through_run, *verbs])


def is_script(command: Command, name: str) -> bool:
    """Whether `command` runs a file called `name`, directly or through an interpreter."""
    words = launched(command)
    by_path = "/" in words[0] or command.name in _SHELLS or words != command.words
    return by_path and words[0].rpartition("/")[2] == name


@functools.lru_cache(maxsize=4096)
def purpose(command: Command) -> str:
    """`test`, `lint`, `build` or just `check`, if the command is a check of the project."""
    name, *verbs = base_command(command)
    words = launched(command)
    if only_shows(command) or name in ("git", "gh", "glab") or asks_for_help(command):
        return ""
    if verbs == ["ci"] and "run" not in words:  # `npm ci` installs.
        return ""
    if name in PACKAGE_MANAGERS:
        name = verbs[0] if verbs else name
    for kind, checkers in _CHECKERS.items():
        if name in checkers:
            return kind
    # A project's own script or task says what it is in its name, or in its first arguments.
    takes_tasks = "/" in words[0] or name in _TASK_RUNNERS or name in ("docker", "docker-compose")
    named = [name, *verbs, *(words[1:8] if takes_tasks else ())]
    if any(word in _CHECKERS["test"] for word in named) or "--test" in command.words:
        return "test"
    parts = {p for word in named if "/" not in word for p in re.split(r"[\W_]", word.lower())}
    found = next((kind for kind, names in _PURPOSES.items() if not names.isdisjoint(parts)), "")
    return found or ("build" if words == ("make",) else "")


def _past_flags(
    words: tuple[str, ...], with_value: frozenset[str] = _FLAGS_WITH_VALUE
) -> tuple[str, ...]:
    index = 0
    while index < len(words) and words[index].startswith(("-", "+")):
        index += 2 if words[index] in with_value else 1
    return words[index:]
