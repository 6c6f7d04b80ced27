"""Which texts of a call came out of a key file or the environment, or went into a key file.

Most calls have none, and that is found out without loading a parser.
"""

from __future__ import annotations

from hardwon import hosts
from hardwon.masking.key_files import is_key_file, names_a_key_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BETWEEN_WORDS = str.maketrans(dict.fromkeys("\"'`()[]{}<>|&;:,=-_./", " "))
# A line that `key_commands` would act on names a key file, echoes a variable, or has one of these.
_CUES = {
    *("env", "printenv", "environ", "getenv", "dotenv", "set", "export", "declare"),
    *("secret", "secrets", "token", "key", "keys", "password", "credentials", "appsettings"),
    *("config", "inspect", "variables", "rand", "vault", "op", "pass", "sops", "terraform"),
    *("tokens", "passwords", "apikey", "decryption"),
}
# What a command prints in the background, or at great length, is fetched by a later call.
_LATER_FILES = (".output", "/tool-results/")


def mask_call(event: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The event without such values, and those of them that may be secret anywhere."""
    input, output = event.get("input"), event.get("output", "")
    if not isinstance(input, dict) or not isinstance(output, str):
        return event, []
    kind = hosts.kind_of(str(event.get("tool")))
    path = next((str(input[name]) for name in hosts.PATH_FIELDS if name in input), "")
    line = str(input.get(hosts.COMMAND_FIELD, "")) if kind == "shell" else ""
    is_key, names_one = is_key_file(path), names_a_key_file(line)
    is_later = kind == "output" or any(part in path + line for part in _LATER_FILES)
    quoted = _quoted_files(output) if line or kind == "search" else set()
    if not (is_key or names_one or is_later or quoted or _has_cue(line)):
        return event, []

    from hardwon.masking import key_commands
    from hardwon.masking.in_key_files import Share, Values

    values = Values()
    share = key_commands.share_of_output(line)
    if is_key:
        input = values.mask_edits(input)
        share = Share.ALL if event.get("status", "ok") == "ok" else Share.SOME
    elif names_one or is_later:
        share = max(share, Share.UNKNOWN)
    for written in key_commands.written_to_key_files(line) if names_one else []:
        values.mask(written, Share.ALL)  # They go from the command as from any later text.
    output = values.mask(values.mask_quoted(output, quoted), share, line)
    return event | {"input": input, "output": output}, values.secrets()


def _has_cue(line: str) -> bool:
    words = set(line.lower().translate(_BETWEEN_WORDS).split())
    return not words.isdisjoint(_CUES) or ("$" in line and not words.isdisjoint(("echo", "printf")))


def _quoted_files(output: str) -> set[str]:
    """The key files that a search or a diff gives as the source of some lines."""
    starts = {line.partition(":")[0] for line in output.split("\n")}
    paths = {s.rpartition(" ")[2] if s.startswith("diff --git ") else s for s in starts}
    return {path for path in paths if " " not in path and is_key_file(path)}
