"""Other spellings that programs take for the same thing. No parser is needed to ask for them."""

from __future__ import annotations

_INSTALL = {"i": "install", "un": "uninstall", "t": "test"}
# By a program, or a program and its subcommand.
ALIASES = {
    "git add": {"-A": "--all", "-f": "--force", "-u": "--update"},
    "git branch": {"-d": "--delete", "-f": "--force"},
    "git checkout": {"-f": "--force"},
    "git clean": {"-f": "--force", "-n": "--dry-run"},
    "git commit": {"-n": "--no-verify", "-a": "--all", "-m": "--message", "-s": "--signoff"},
    "git pull": {"-r": "--rebase"},
    "git push": {"-f": "--force", "-d": "--delete", "-n": "--dry-run", "-u": "--set-upstream"},
    "git rebase": {"-i": "--interactive"},
    "gh pr create": {"-d": "--draft", "-B": "--base"},
    "gh pr merge": {"-s": "--squash", "-m": "--merge", "-r": "--rebase", "-d": "--delete-branch"},
    "npm": {**_INSTALL, "add": "install", "rm": "uninstall", "-g": "--global", "-f": "--force"},
    "pnpm": {**_INSTALL, "-g": "--global"},
    "bun": {"i": "install", "-g": "--global"},
    "rm": {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
}


_spellings: dict[tuple[str, ...], list[list[str]]] = {}


def spellings(words: list[str]) -> list[list[str]]:
    """A line that runs `words` holds all pieces of one of these lists, letter for letter."""
    if (key := tuple(words)) not in _spellings:
        pieces = [word.removeprefix("./") for word in " ".join(words).split()]
        # A short flag may be bundled with others.
        pieces = ["-" if word[:1] == "-" and word[:2] != "--" else word for word in pieces]
        _spellings[key] = [pieces, *_with_aliases(pieces)] if pieces else [[]]
    return _spellings[key]


def _with_aliases(pieces: list[str]) -> list[list[str]]:
    found = []
    for command, aliases in ALIASES.items():
        others = {*aliases, *aliases.values()}
        is_meant = pieces[0].startswith("-") or pieces[0] == command.split()[0]
        if is_meant and not others.isdisjoint(pieces):
            found.append([*command.split(), *(word for word in pieces if word not in others)])
    return found
