"""Searching the files of a moment with the ripgrep that is inside Claude Code."""

import getopt
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from hardwon.actions.shell import Command
from hardwon.gate.dry.files_then import FilesThen
from hardwon.masking import mask
from hardwon.model.host import claude_binary
from hardwon.sandbox.temp_folders import remove
from hardwon.tasks.past_files import inside
from hardwon.text import count, decode

NO_FILES = "No files found"
_NO_MATCHES = "No matches found"
_LINES = 250
_FILES = 1_000
_SECONDS = 20
_MODES = {"content": [], "count": ["--count", "--with-filename"]}
# The options that grep and rg have in common. With any other, the command is not answered.
_SWITCHES, _WITH_A_VALUE = "nilwcoFHv", "ABCme"
_ESCAPED_OR_SPECIAL = re.compile(r"\[[^\]]+\]|\\.|[|(){}+?]")


class Searches:
    """Each gives None where the files are not known, or ripgrep rejects the search."""

    def __init__(self, files: FilesThen, top: str, copy: Path) -> None:
        self._files, self._top, self._copy = files, top, copy

    def by_tool(self, given: dict[str, Any], cwd: str) -> str | None:
        mode = given.get("output_mode")
        options = [f"--regexp={given.get('pattern', '')}", "--hidden", "--max-columns=500"]
        options += _MODES.get(str(mode), ["--files-with-matches"])
        options += ["-i"] if given.get("-i") else []
        options += ["-U", "--multiline-dotall"] if given.get("multiline") else []
        options += [f"--type={given['type']}"] if given.get("type") else []
        globs = re.findall(r"(?:\{[^}]*\}|[^\s,])+", str(given.get("glob", "")))
        options += [f"--glob={glob}" for glob in globs]
        if mode == "content":
            options += [flag for flag in ("-n", "-o") if given.get(flag, flag == "-n")]
            for name, flag in {"context": "-C", "-C": "-C", "-A": "-A", "-B": "-B"}.items():
                options += [f"{flag}{around}"] if (around := _number(given, name)) else []
        lines = self._search(options, [str(given.get("path") or ".")], cwd)
        if lines is None:
            return None
        start, limit = _number(given, "offset"), _number(given, "head_limit") or _LINES
        shown = [line.removeprefix("./") for line in lines[start:][:limit]]
        text = "\n".join(shown)
        if mode == "count":
            total = sum(int(line.rpartition(":")[2]) for line in shown)
            found = f"{count(total, 'total occurrence')} across {count(len(shown), 'file')}"
            text = f"{text or _NO_MATCHES}\n\nFound {found}."
        elif mode != "content":
            text = f"Found {count(len(shown), 'file')}\n{text}" if shown else NO_FILES
        if len(lines) > start + limit:
            offset = f", offset: {start}" if start else ""
            text += f"\n\n[Showing results with pagination = limit: {limit}{offset}]"
        return text or _NO_MATCHES

    def by_command(self, command: Command, cwd: str) -> str | None:
        is_grep = command.name != "rg"
        short = _SWITCHES + "".join(f"{letter}:" for letter in _WITH_A_VALUE)
        own = (f"{short}rREIs", ["include="]) if is_grep else (f"{short}g:t:", ["glob=", "type="])
        try:
            pairs, words = getopt.gnu_getopt(list(command.words[1:]), *own)
        except getopt.GetoptError:
            return None
        names = {name for name, _ in pairs}
        if "-e" not in names and words:
            pairs.append(("-e", words.pop(0)))
        options = ["--hidden"] if is_grep else []
        for name, value in pairs:
            if name == "-e":
                is_basic = command.name == "grep" and not names & {"-E", "-F"}
                options.append(f"--regexp={_extended(value) if is_basic else value}")
            elif name not in ("-r", "-R", "-E", "-I", "-s"):
                options += [name.replace("--include", "--glob"), *filter(None, [value])]
        lines = self._search(options, words or ["."], cwd) if pairs else None
        return None if lines is None else "\n".join(lines)

    def _search(self, options: list[str], paths: list[str], cwd: str) -> list[str] | None:
        here = inside(cwd, self._top)
        places = [inside(path, self._top, cwd) or "" for path in paths]
        contents = self._files.below(places) if here and all(places) else None
        if not (here and contents):
            return None
        folder = self._copy / here
        operands = [os.path.relpath(place, here) for place in places]
        try:
            folder.mkdir(parents=True)
            for path, content in contents.items():
                with suppress(OSError):
                    (self._copy / path).parent.mkdir(parents=True, exist_ok=True)
                    (self._copy / path).write_bytes(content)
            # Only the files that match are masked, and then searched again.
            first = [option for option in options if option not in ("--count", "-c")]
            found = _ripgrep([*first, "-l", "--null", "--", *operands], folder).split("\0")[:-1]
            for file in (folder / name for name in found[:_FILES]):
                file.write_text(mask(decode(file.read_bytes())), encoding="utf-8")
            for name in found[_FILES:]:
                (folder / name).unlink()
            return _ripgrep([*options, "--", *operands], folder).split("\n")[:-1]
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        finally:
            remove(self._copy)


def _ripgrep(arguments: list[str], folder: Path) -> str:
    done = subprocess.run(
        ["rg", "--no-config", "--no-ignore", "--sort=path", *arguments],
        executable=claude_binary(),
        cwd=folder,
        env={"HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
    )
    if done.returncode > 1 or done.stderr:  # With no match, it exits 1.
        done.check_returncode()
    return done.stdout.decode(errors="replace")


def _extended(basic: str) -> str:
    """In plain grep, these signs are special only after a backslash."""

    def swapped(found: re.Match[str]) -> str:
        sign = found[0]
        if sign[-1] not in "|(){}+?":
            return sign
        return sign[1] if sign[1:] else f"\\{sign}"

    return _ESCAPED_OR_SPECIAL.sub(swapped, basic)


def _number(given: dict[str, Any], name: str) -> int:
    return max(int(value), 0) if isinstance(value := given.get(name), int | float) else 0
