"""The files and commands that a rule names, and whether the repository still has them."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hardwon.actions.shell import Command, commands, has_word, only_shows
from hardwon.errors import HardwonError
from hardwon.projects import worktrees
from hardwon.store.git import git
from hardwon.text import read_text
from hardwon.wording import NEGATION

_COMMITS = 5_000
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*(\w*)[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)", re.M | re.S)
_SHELLS = ("bash", "sh", "shell", "zsh")
_CODE = re.compile(r"`([^`\n]{1,300})`")
_ADDRESS = re.compile(r"://\S+")
# Not `\w`: Japanese, Chinese and Korean put their words right against a path.
_W = r"0-9A-Za-z_\u00c0-\u1fff"
_PATH = re.compile(rf"(?<![{_W}/~$<>{{}}*.:@\\-])[{_W}.][{_W}./-]{{0,200}}(?![{_W}./<{{*$\\-])")
_ENDING = re.compile(r"\w\.[A-Za-z][A-Za-z\d]{0,6}$")
# Without a folder, `os.path` and `Node.js` look like files too. These endings leave no doubt.
_FILE_ENDINGS = (".md", ".sh", ".toml", ".yml", ".yaml", ".cfg", ".ini", ".py")
# What follows such words need not exist.
_HYPOTHETICAL = re.compile(
    rf"{NEGATION}|\b(?:if|creat\w+|generat\w+|example|such as|like"
    r"|branch\w*|prefix\w*|stor(?:es|ed)|writ(?:es?|ten)|sav(?:es?|ed)|produc(?:es|ed))\b",
    re.I,
)
_PRODUCT_OR_VERSION = re.compile(r"^[A-Z]\w*/(?:.*/)?[A-Z]\w*\.js$|\d\.x$")
_TOLD_TO_RUN = re.compile(r"\brun:? $", re.IGNORECASE)
_NAME = re.compile(r"[a-z][\w:-]*", re.ASCII)
_TASK_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile", "*.mk"),
    "just": ("justfile", "Justfile", ".justfile", "*.just"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_BUILT_IN = ("alias", "case", "esac", "eval", "function", "local", "read", "return", "trap", "wait")


class Missing(NamedTuple):
    name: str
    removed_at: float = 0  # When git lost it. 0: git never had it, so it may be only an example.

    def describe(self) -> str:
        return f"`{self.name}` {'is gone' if self.removed_at else 'is not found'}"


class Repository:
    """It is only read."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # Each starts git or reads many files, and a long CLAUDE.md names dozens of tasks.
        self._defined, self._undefined = cache(self._definitions), cache(self._removals)

    def missing(self, text: str, beside: Path | None = None) -> list[Missing]:
        """`beside` is the folder of the rule's own file, where its relative links start."""
        return self.missing_in([(text, beside or self._root)])[0]

    def missing_in(self, rules: list[tuple[str, Path]]) -> list[list[Missing]]:
        found = [self._absent(text, beside) for text, beside in rules]
        ignored = self._ignored({name for absent in found for name in absent})
        return [[gone for name, gone in absent.items() if name not in ignored] for absent in found]

    def written_at(self, path: str, line: int, end_line: int) -> float:
        """When the oldest of these lines was committed; 0 if git does not know the file.

        If none is committed yet, they may be as new as the file's last change.
        """
        options = "--line-porcelain", "--no-textconv", "-w", f"-L{line},{end_line}"
        blamed = self._git("blame", *options, "--", path)
        commits = re.findall(r"^([0-9a-f]{40,}) .*\n.*\n.*\nauthor-time (\d+)$", blamed, re.M)
        if times := [float(at) for commit, at in commits if commit.strip("0")]:
            return min(times)
        return (self._root / path).stat().st_mtime if commits else 0

    def _absent(self, text: str, beside: Path) -> dict[str, Missing]:
        found: dict[str, Missing] = {}
        for line, is_shell in _lines(text):
            for before, gone in self._in_line(line, is_shell, beside):
                sentence = re.split("[.;] ", before[-200:].replace("e.g.", "like"))[-1]
                if gone and (gone.removed_at or not _HYPOTHETICAL.search(sentence)):
                    found.setdefault(gone.name, gone)
        return found

    def _in_line(
        self, line: str, is_shell: bool, beside: Path
    ) -> Iterator[tuple[str, Missing | None]]:
        spans = [(0, len(line))] if is_shell else [m.span(1) for m in _CODE.finditer(line)]
        for match in _PATH.finditer(line):
            is_code = any(start <= match.start() < end for start, end in spans)
            yield line[: match.start()], self._file(match[0].rstrip("."), is_code, beside)
        for start, end in spans:
            before = line[: max(start - 1, 0)]
            is_run = is_shell or (" " in line[start:end] and _TOLD_TO_RUN.search(before[-10:]))
            for command in commands(line[start:end].removeprefix("$ ")):
                yield before, self._task(command) or (self._program(command) if is_run else None)

    def _file(self, name: str, is_code: bool, beside: Path) -> Missing | None:
        path = name.removeprefix("./").rstrip("/")
        top, slash, _ = path.partition("/")
        has_ending = bool(_ENDING.search(path))
        if not (has_ending or (is_code and "/" in name)) or not path.strip("."):
            return None
        if ".." in path or top == ".git" or (slash and "." in top[1:]) or "path/to" in path:
            return None
        if _PRODUCT_OR_VERSION.search(path):
            return None
        if path in self._endings or any(os.path.lexists(f / path) for f in (self._root, beside)):
            return None
        is_surely_a_path = (
            name.startswith("./")
            or (has_ending and bool(slash))
            or (is_code and (name.endswith("/") or path.endswith(_FILE_ENDINGS)))
        )
        removed_at = self._removed.get(path, 0)
        if not removed_at and any(os.path.lexists(Path(w, path)) for w in self._worktrees):
            return None  # It is new, on a branch that is not merged yet.
        return Missing(name, removed_at) if removed_at or is_surely_a_path else None

    def _task(self, command: Command) -> Missing | None:
        """A target of `make` or `just`, or a script of `package.json`."""
        runner, *rest = command.words
        names = _TASK_FILES.get(runner, ())
        if names == ("package.json",):
            rest = rest[1:] if rest[:1] == ["run"] else []
        if not (names and rest and _NAME.fullmatch(rest[0])):
            return None
        task = rest[0]
        if _defines(self._defined(names), task):
            return None
        removals = (at for at, lines in self._undefined(names) if _defines(lines, task))
        return Missing(" ".join(command.words[: command.words.index(task) + 1]), next(removals, 0))

    def _program(self, command: Command) -> Missing | None:
        name = command.words[0]
        if not _NAME.fullmatch(name) or name in _BUILT_IN or only_shows(command) or ":" in name:
            return None
        own = [f"{self._root}/{path}" for path in (".venv/bin", "venv/bin", "node_modules/.bin")]
        path = os.pathsep.join([*own, os.environ.get("PATH", os.defpath)])
        return None if name in self._endings or shutil.which(name, path=path) else Missing(name)

    def _definitions(self, names: tuple[str, ...]) -> str:
        texts = []
        for path in self._present:
            if any(map(PurePosixPath(path).match, names)):
                with suppress(HardwonError, OSError):
                    texts.append(read_text(self._root / path))
        return "\n".join(texts)

    def _removals(self, names: tuple[str, ...]) -> list[tuple[float, str]]:
        """The lines that each commit took out of these files, newest first."""
        options = "--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--format=%x01%ct"
        specs = (f":(glob)**/{name}" for name in names)
        log = self._git("log", f"--max-count={_COMMITS // 10}", *options, "--", *specs)
        return [
            (float(commit[1]), "\n".join(re.findall("^-(.*)", commit[2], re.MULTILINE)))
            for commit in re.finditer(r"^\x01(\d+)$([^\x01]*)", log, re.MULTILINE)
        ]

    def _ignored(self, names: set[str]) -> set[str]:
        """Built files and private settings come and go."""
        root = self._root.resolve()
        # Git refuses the whole list if one path leads through a link.
        plain = (name for name in names if os.path.realpath(root / name) == str(root / name))
        asked = "".join(f"{name}\0" for name in plain)
        answer = asked and self._git("check-ignore", "--no-index", "-z", "--stdin", input=asked)
        return set(answer.split("\0"))

    @cached_property
    def _worktrees(self) -> list[str]:
        return worktrees.linked(str(self._root))

    @cached_property
    def _listed(self) -> list[str]:
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return listed.split("\0")[:-1] or [path.name for path in self._root.glob("*")]

    @cached_property
    def _deleted(self) -> set[str]:
        """Since the last commit."""
        committed = self._git("ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")[:-1]
        unstaged = self._git("ls-files", "-z", "--deleted").split("\0")[:-1]
        return {*committed} - {*self._listed} | {*unstaged}

    @cached_property
    def _present(self) -> list[str]:
        return [path for path in self._listed if path not in self._deleted]

    @cached_property
    def _endings(self) -> set[str]:
        return {ending for path in self._present for ending in _ways_to_name(path)}

    @cached_property
    def _removed(self) -> dict[str, float]:
        options = "--diff-filter=D", "--name-only", "--no-renames", "-z", "--format=%x01%ct"
        commits = self._git("log", f"--max-count={_COMMITS}", *options).split("\x01")[:0:-1]
        times: dict[str, float] = {}
        for at, *paths in (commit.split("\0") for commit in commits):
            times |= dict.fromkeys((path.lstrip("\n") for path in paths), float(at))
        times |= dict.fromkeys(self._deleted, time.time())
        oldest_first = sorted(times.items(), key=lambda item: item[1])
        return {ending: at for path, at in oldest_first for ending in _ways_to_name(path)}

    def _git(self, *arguments: str, input: str = "") -> str:
        try:
            options = "-c", "core.fsmonitor=false"
            return os.fsdecode(git(self._root, *options, *arguments, input=os.fsencode(input)))
        except HardwonError:
            return ""  # Not a repository, or one with no commit.


def _defines(definitions: str, task: str) -> bool:
    """A Makefile or justfile names a task before a colon, at the margin; `%` stands for any."""
    lines = (line for line in definitions.splitlines() if ":" in line and line[0] not in "\t#")
    heads = (line.partition(":")[0] for line in lines)
    return f'"{task}"' in definitions or any(
        has_word(head, task) or ("%" in head and fnmatch(task, head.strip().replace("%", "*")))
        for head in heads
    )


def _ways_to_name(path: str) -> Iterator[str]:
    """Rules name a file, or a folder above it, from any folder further up."""
    parts = path.split("/")
    return ("/".join(parts[i:j]) for j in range(1, len(parts) + 1) for i in range(j))


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Prose and shell, and which it is. Code in other languages shows examples."""
    parts = _FENCE.split(_ADDRESS.sub("", text))
    for prose in parts[::4]:
        yield from ((line[:4_000], False) for line in prose.splitlines())
    for language, code in zip(parts[2::4], parts[3::4], strict=True):
        if language.lower() in _SHELLS and "<<" not in code:
            # The lines of a quoted text or of a continued command are no commands of their own.
            yield from ((shlex.join(command.words)[:4_000], True) for command in commands(code))
