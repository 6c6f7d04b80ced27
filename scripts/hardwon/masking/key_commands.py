"""Shell lines that print a key file or the environment, or that write a key file."""

from __future__ import annotations

import re

from hardwon.actions import shell
from hardwon.actions.files import files_written
from hardwon.actions.programs import read_command
from hardwon.masking.in_key_files import Share
from hardwon.masking.key_files import is_key_file, names_a_key_file

_TAKE_A_PATTERN = {"grep", "egrep", "rg", "sed", "awk", "jq", "yq"}
_PRINT_FILES = {
    *("cat", "bat", "head", "tail", "less", "more", "nl", "cut", "sort", "diff", "strings"),
    *("base64", "xxd", "tr", "type", "Get-Content", *_TAKE_A_PATTERN),
}
_RUN_ANOTHER = {"sudo", "ssh", "sh", "bash", "zsh", "docker", "podman", "kubectl"}
_ONLY_NAME = {"git", "gh", "source", ".", *_TAKE_A_PATTERN}
_NO_NAMES = ((), ("-p",), ("-x",))
_SILENT = {"cd", "source", ".", "export", "set", "test", "[", "[[", "true", "echo", "printf"}
# The parser takes `env` for a word that stands before a program.
_BARE_ENV = re.compile(r"""(?<![^\s;&|("'])env(?=[ \t]*(?:$|[|;&)"'\n]|2>))""")
_FROM_A_FILE = re.compile(r"(?<!<)<(?![<(])")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\b(?!:?\+|\[)")
_SET_HERE = re.compile(r"\b(\w+)(?:=(?:\"?\$\(([^()]*))?| in )")
# The first words of a command that asks a keeper of secrets, or shows a service's environment.
_ASKS_FOR_SECRETS = re.compile(
    r"""(?:vault|op|pass|sops|terraform\ (?:output|show|state)|openssl\ rand)(?:\ |$)
      | (?:docker|podman)\b.*\ (?:inspect|config)(?:\ |$) | (?:heroku|railway)\ (?:config|variables)
      | .*[ -](?:secrets?|token|keys?|password|credentials|env|appsettings)(?:[ :-]|$)""",
    re.VERBOSE,
)
# A query or a request that speaks of one may be answered with one.
_SECRET = re.compile(r"(?i:token|secret|password|api_?key|decryption)s?(?![\w./:-])")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_SCRIPTS = re.compile(r"python[\d.]*|node|bun|deno|ruby|php|perl")
_SCRIPT_READS = re.compile(r"""environ|getenv|process\.env|ENV\[|dotenv|["'/]\.env\b""")
_DOCUMENT = re.compile(r"""<<-? ?["']?(\w+)""")
_PATCHED_FILE = re.compile(r"(?:[ \t]*\*\*\* \w+ File:|\+\+\+|---) ([^\t]+)")
_MOST_NESTED = 3


def share_of_output(line: str, depth: int = 0) -> Share:
    """How much of what `line` prints comes from there."""
    plain = _FROM_A_FILE.sub(" ", _BARE_ENV.sub("printenv", line))
    every = shell.commands(plain) if depth <= _MOST_NESTED else ()
    commands = [command for command in every if not command.piped]
    shares = [Share.NONE if c.writes else _share(c.words, line, depth) for c in commands]
    speaking = [share for share, c in zip(shares, commands) if share or c.name not in _SILENT]
    if not any(speaking):
        # The name may reach a program in a roundabout way: by a loop, `xargs` or a script.
        programs = (read_command(c).program for c in every if not c.piped or c.name == "xargs")
        shows = any(name in _PRINT_FILES or _SCRIPTS.fullmatch(name) for name in programs)
        names_one = any(names_a_key_file(c.text) for c in every if c.name not in _ONLY_NAME)
        return Share.SOME if shows and names_one else Share.NONE
    feeds_a_program = any(c.piped and (c.name == "xargs" or not shell.only_shows(c)) for c in every)
    return Share.ALL if min(speaking) is Share.ALL and not feeds_a_program else Share.SOME


def written_to_key_files(line: str) -> list[str]:
    """What it echoes into one, its here-documents, and the lines of a patch to one."""
    texts, marker, is_patched = [], "", False
    for row in line.split("\n"):
        if header := _PATCHED_FILE.match(row):
            is_patched = is_key_file(header[1].strip())
        elif is_patched and row.startswith(("+", "-", " ")):
            texts.append(row[1:])
        if marker and row.strip() != marker:
            texts.append(row)
        else:
            opening = _DOCUMENT.search(row)
            marker = opening[1] if opening and names_a_key_file(row) else ""
    commands = shell.commands(line)
    for before, command in zip((*commands[:1], *commands), commands):
        if not any(map(is_key_file, files_written(command))):
            continue
        source = before if command.piped else command
        if source.name in ("echo", "printf"):
            texts += [word.replace("\\n", "\n") for word in source.words[1:]]
        elif source.name == "sed":
            scripts = (word for word in source.words if word.startswith(("s/", "s|", "s#")))
            texts += [new for script in scripts for new in script.split(script[1])[2:3]]
    return texts


def _share(words: tuple[str, ...], line: str, depth: int) -> Share:
    name = words[0].rpartition("/")[2]
    operands = [word for word in words[1:] if not word.startswith("-") and not word.isdigit()]
    if name in ("echo", "printf"):
        return _share_of_variables(" ".join(operands), line, depth)
    if name in _PRINT_FILES:
        files = operands[1:] if name in _TAKE_A_PATTERN else operands
        is_key = any(is_key_file(file.rstrip("*")) or file.endswith("/environ") for file in files)
        return Share.ALL if is_key else Share.NONE
    if name == "printenv" or (name in ("set", "export", "declare") and words[1:] in _NO_NAMES):
        return Share.ALL
    if name == "git":
        shows = operands[:1] == ["show"] and is_key_file(operands[-1].partition(":")[2])
        return Share.ALL if shows else Share.NONE
    if _SCRIPTS.fullmatch(name) and _SCRIPT_READS.search(line):
        return Share.SOME
    if _ASKS_FOR_SECRETS.match(" ".join([name, *filter(_SUBCOMMAND.fullmatch, operands[:6])])):
        return Share.SOME
    if name not in _RUN_ANOTHER:
        is_about_one = name != "gh" and not shell.only_shows(shell.Command(words))
        return Share.SOME if is_about_one and _SECRET.search(" ".join(words)) else Share.NONE
    inner = (n for n, word in enumerate(words) if word in _PRINT_FILES or word == "printenv")
    if start := next(inner, 0):
        return _share(words[start:], line, depth)
    return share_of_output(words[-1], depth + 1)


def _share_of_variables(echoed: str, line: str, depth: int) -> Share:
    """One that the line sets is as secret as the command that it is set from."""
    set_here, shares = dict(_SET_HERE.findall(line)), [Share.NONE]
    for name in set(_VARIABLE.findall(echoed)):
        if name in set_here:
            shares.append(share_of_output(set_here[name], depth + 1))
        elif name.isupper():
            shares.append(Share.ALL)
    return max(shares)
