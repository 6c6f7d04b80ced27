"""Finding the `<name>` of a rule that an agent has copied into a call, and not filled in."""

import re

from hardwon.traces.events import Call

_PLACEHOLDER = r"<[^\W\d](?:[\w .:/|-]{0,60}[\w.])?>"
_QUOTED = re.compile(r"""\\.|(?<!\S)#[^\n]*|"(?:[^"\\]|\\.)*"|'[^']*'""", re.DOTALL)
_UNQUOTED = re.compile(rf"(?<!<){_PLACEHOLDER}")
# These read one file and write another: `<in>out`, `<in 2>log` and `<in.txt> out.txt`.
_REDIRECTIONS = re.compile(
    r"(?<![/._-])<[\w./-]+>(?:[^\W_]|&\d|/dev/|/tmp/)|<\S+ \d>|<\S+\.\w+> +[\w/]"
)
# After a letter, it is a type's parameter, as in `Vec<String>`.
_APART = rf"(?<![^\W_]){_PLACEHOLDER}"
_NAME_OR_PATH = re.compile(rf"(?:[\w./~-]*{_APART})+[\w./-]*")
# Their arguments are patterns and text, in which a tag is ordinary.
_TAKE_TEXT = {"grep", "egrep", "rg", "ag", "sed", "awk", "perl", "jq", "echo", "printf"}


def placeholder_in(call: Call, rules: str) -> str:
    """In quotes, only a name or a path counts, or an argument that is copied from `rules`."""
    line = call.action.line
    bare = line
    for command in call.action.commands:
        bare = bare.replace(command.input, "", 1)
    bare = _QUOTED.sub("''", bare)
    if found := _UNQUOTED.search(_REDIRECTIONS.sub("", bare)):
        return found[0]
    if line:
        others = (c for c in call.action.commands if not _TAKE_TEXT & {c.name, *c.words[1:2]})
        words = [word for command in others for word in command.words]
    elif call.action.is_editing or call.action.kind == "search":
        words = [call.action.path]
    else:
        words = [value for value in call.input.values() if isinstance(value, str)]
    for word in words:
        if (found := re.search(_APART, word)) and (word in rules or _is_name_or_path(word)):
            return found[0]
    return ""


def _is_name_or_path(word: str) -> bool:
    """A path from the root may have spaces in it."""
    parts = word.split("/") if word.startswith("/") and "\n" not in word else [word]
    return any(len(part) < 300 and _NAME_OR_PATH.fullmatch(part) for part in parts)
