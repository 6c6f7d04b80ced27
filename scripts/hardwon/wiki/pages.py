"""Pattern pages, the index that lists them, and the log."""

import re
from datetime import datetime
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.store.files import Files
from hardwon.text import count, one_line
from hardwon.traces.detectors import Detector

INDEX = "wiki/index.md"
LOGS = "wiki/logs.md"
PATTERNS = "wiki/patterns"
ARCHIVE = "wiki/archive"
_EVIDENCE = "## Evidence"
_LIST_START = re.compile(r"^(?:## |Nothing yet\.)", re.MULTILINE)
_NOT_STORED_AS_FIELDS = {"name", "text", "evidence", "archived"}


class Pattern(BaseModel):
    """A failure mode or a working strategy. The front matter is for code, the rest for people."""

    version: Literal[1] = 1
    name: str
    kind: Literal["failure", "strategy"] = "failure"
    title: str = ""
    mistakes: list[str] = []  # The ids of those that it explains.
    signatures: list[str] = []  # The same, for people.
    episodes: list[str] = []
    detectors: list[Detector] = []  # A trace shows the pattern if any of them fires.
    question: str = ""  # For the judge. Yes means that an agent got it right.
    updated: float = 0
    considered: int = 0  # How many episodes it cited when the proposer last looked at it.
    slipped: bool = False  # It was once put down to a slip.
    outdated: bool = False  # The user has since changed their mind.
    merged: list[str] = []  # The names of the pages that were merged into it.
    text: str = ""
    evidence: list[str] = []  # A line per recent episode, written by code.
    archived: bool = False

    @property
    def path(self) -> str:
        return f"{ARCHIVE if self.archived else PATTERNS}/{self.name}.md"

    @property
    def sessions(self) -> set[str]:
        return {ref.partition("/")[0] for ref in self.episodes}

    @property
    def body(self) -> str:
        lines = "".join(f"- {line}\n" for line in self.evidence)
        return f"{self.text.strip()}\n" + (f"\n{_EVIDENCE}\n\n{lines}" if lines else "")

    @property
    def index_line(self) -> str:
        link = self.path.removeprefix("wiki/")
        facts = count(len(self.episodes), "episode")
        facts += "; you have since changed your mind" if self.outdated else ""
        return f"- [{self.name}]({link}): {self.title} ({facts})"

    def render(self) -> str:
        fields = self.model_dump(exclude=_NOT_STORED_AS_FIELDS)
        fields["detectors"] = [d.model_dump(exclude_defaults=True) for d in self.detectors]
        return frontmatter.join(fields, self.body)


def read_patterns(files: Files) -> list[Pattern]:
    """But for those that cite a session which this view withholds."""
    return [page for page in every_pattern(files) if not files.withholds(*page.episodes)]


def every_pattern(files: Files) -> list[Pattern]:
    """Every page, archived ones too. A page that is damaged stops the caller, which names it."""
    paths = [
        p for top in (PATTERNS, ARCHIVE) for p in files.under(top) if p.lower().endswith(".md")
    ]
    return [pattern for path in paths if (pattern := read_pattern(files, path))]


def current_patterns(files: Files) -> list[Pattern]:
    return [pattern for pattern in read_patterns(files) if not pattern.outdated]


def write_pattern(files: Files, pattern: Pattern) -> None:
    """Save a page. Its twin in the other folder goes, so changing `archived` moves it."""
    left = signpost(f"../archive/{pattern.name}.md") if pattern.archived else None
    files.write(pattern.model_copy(update={"archived": not pattern.archived}).path, left)
    files.write(pattern.path, pattern.render())


def signpost(target: str, old_text: str = "") -> str:
    """What stays under `patterns/` for a page that moved, so that links to it keep working."""
    link = f"This page has moved to [{target}]({quote(target)})."
    return frontmatter.join({"moved_to": target}, f"{link}\n\n{old_text}".strip())


def write_index(files: Files) -> None:
    """List the pages anew, below whatever introduction the index has."""
    patterns = sorted(every_pattern(files), key=lambda p: (-len(p.episodes), p.name))
    groups = {
        "Failures": [p for p in patterns if p.kind == "failure" and not p.archived],
        "Strategies": [p for p in patterns if p.kind == "strategy" and not p.archived],
        "Archive": [p for p in patterns if p.archived],
    }
    parts = [_LIST_START.split(files.read(INDEX) or "# Patterns", maxsplit=1)[0].strip()]
    for heading, group in groups.items():
        if group:
            parts.append(f"## {heading}\n\n" + "\n".join(p.index_line for p in group))
    files.write(INDEX, "\n\n".join(parts if patterns else [*parts, "Nothing yet."]) + "\n")


def log(files: Files, text: str) -> None:
    files.append(LOGS, f"\n- {datetime.now():%Y-%m-%d %H:%M} {one_line(text, 1000)}")


def read_pattern(files: Files, path: str) -> Pattern | None:
    fields, body = frontmatter.split(files.read(path) or "")
    if "moved_to" in fields:
        return None  # A signpost that keeps old links working.
    text, _, evidence = body.partition(f"\n{_EVIDENCE}\n")
    lines = [line for line in evidence.splitlines() if line.strip()]
    # What a person wrote below the evidence belongs to the page's text, and is kept there.
    text = "\n".join([text.strip(), *(line for line in lines if not line.startswith("- "))])
    try:
        return Pattern.model_validate(
            {"title": one_line(text.partition("\n")[0].lstrip("# "))}
            | fields
            | {
                "name": path.rpartition("/")[2][: -len(".md")],
                "text": text,
                "evidence": [line[2:] for line in lines if line.startswith("- ")],
                "archived": path.startswith(ARCHIVE),
            }
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise HardwonError(
            f"{files.folder / path} has a bad `{fault['loc'][0]}` in its front matter: "
            f"{fault['msg']}. Correct it, or restore it with `git checkout` in {files.folder}."
        ) from error
