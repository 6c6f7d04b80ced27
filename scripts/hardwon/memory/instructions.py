"""The user's own instruction files, rule by rule. Nothing here changes them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hardwon.errors import HardwonError
from hardwon.masking.key_files import is_key_file
from hardwon.memory import frontmatter
from hardwon.text import read_text

MAX_BYTES = 1_000_000
OUTSIDE = "It is outside the project."
_MAX_HOPS = 4
_Span = tuple[int, int, str, str]  # Lines from and to, heading, lead.
_IMPORT = re.compile(r"(?<!\S)@(?=[A-Za-z0-9._~/-])((?:\\ |\S)+)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
# Claude Code imports only the endings that it knows for text. These common ones it does not know.
_NOT_IMPORTED = (".mdc", ".mdx", ".svg", ".tf", ".example")


@dataclass(frozen=True)
class InstructionFile:
    path: str  # Relative to the worktree, or absolute if it is outside.
    text: str
    is_auto_memory: bool = False  # The agent wrote it for itself.
    is_helper: bool = False  # A skill, command or agent: it holds only while that is used.
    host: str = ""  # In a project with two agents, the one that alone reads it.


@dataclass(frozen=True)
class Instruction:
    path: str
    line: int  # The first line is 1.
    end_line: int  # The rule's last line.
    text: str
    heading: str
    lead: str = ""  # For a list's item: the paragraph or heading just above the list.


def survey_instructions(
    worktree: Path,
    first: list[Path],
    why_not: Callable[[Path, int], str] | None = None,
    replaced: Mapping[str, str | None] | None = None,
    follow_imports: bool = True,
) -> tuple[list[InstructionFile], dict[str, str]]:
    """The files `first` with their imports, and why each of the others was not read.

    `why_not` may refuse a file, given its path and how many imports led to it. Without it, none
    beyond the worktree is read. `replaced` holds texts to take in place of those on disk.
    """
    worktree = worktree.resolve()
    found: dict[Path, InstructionFile] = {}
    skipped: dict[str, str] = {}
    queue = [(path, 0) for path in first]
    texts = {Path(os.path.realpath(worktree / p)): text for p, text in (replaced or {}).items()}
    for given, hops in queue:
        path = Path(os.path.realpath(given))
        is_inside = path.is_relative_to(worktree)
        shown = path.relative_to(worktree) if is_inside else path
        if path in found:
            continue
        try:
            if not (is_inside or why_not):
                raise HardwonError(OUTSIDE)
            if why_not and (reason := why_not(given, hops)):
                raise HardwonError(reason)
            if hops > _MAX_HOPS:
                raise HardwonError(f"Claude Code follows only {_MAX_HOPS} imports in a row.")
            if hops and given.suffix.lower() in _NOT_IMPORTED:
                raise HardwonError(f"Claude Code imports no file that ends in {given.suffix}.")
            if is_key_file(str(shown)) or ".git" in shown.parts:
                raise HardwonError("It may hold secrets.")
            is_on_disk = path not in texts and path.is_file()
            if (text := read_text(path, MAX_BYTES) if is_on_disk else texts.get(path)) is None:
                raise HardwonError("There is no such file.")
            if "\0" in text or "PRIVATE KEY-----\n" in text:
                raise HardwonError("It is not text." if "\0" in text else "It may hold secrets.")
        except (HardwonError, OSError) as error:
            skipped[str(shown)] = str(error)
            continue
        found[path] = InstructionFile(str(shown), text)
        if follow_imports and path.name.lower() != "skill.md":
            queue += [(target, hops + 1) for target in _imports(text, path.parent)]
    return list(found.values()), skipped


def given_lines(text: str) -> dict[int, str]:
    """By index, the lines that reach the agent: no front matter, and no comment between blocks.

    A comment in a sentence, a list or code does reach it.
    """
    lines = text.split("\n")
    body = frontmatter.split(text)[1] if text.startswith("---") else text
    given = dict(list(enumerate(lines))[len(lines) - 1 - body.count("\n") :])
    for node in _parse("\n".join(_in_place(given))).children if "<!--" in text else ():
        if node.map and node.type == "html_block" and node.content.lstrip().startswith("<!--"):
            start, end = node.map
            if "-->" not in node.content:  # One that is never closed hides nothing.
                given[start] = given[start].replace("<!--", "", 1)
                continue
            rest = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), node.content)
            given |= zip(range(start, end), map(str.strip, rest.split("\n")), strict=False)
            while given.get(start) == "":
                del given[start]
                start += 1
    return given


def _in_place(given: dict[int, str]) -> list[str]:
    """With empty lines for those that are left out, so that the others keep their numbers."""
    return [given.get(index, "") for index in range(max(given, default=-1) + 1)]


def _is_comment(node: SyntaxTreeNode) -> bool:
    return not _COMMENT.sub("", node.content).strip()


def rules(file: InstructionFile) -> list[Instruction]:
    """A rule is a list item with what is nested in it, or a paragraph with the code it shows.

    An item that only labels a list ("Testing:") gives way to that list's items, and heads them.
    """
    lines = _in_place(given_lines(file.text))
    tree = _parse("\n".join(lines))
    found = []
    for start, end, heading, lead in _spans(tree.children, ""):
        text = "\n".join(lines[start:end]).rstrip()
        if not _IMPORT.fullmatch(text.strip()):
            last = start + 1 + text.count("\n")
            found.append(Instruction(file.path, start + 1, last, text, heading, lead))
    return found


def _spans(nodes: list[SyntaxTreeNode], heading: str) -> list[_Span]:
    spans: list[_Span] = []
    label, lead, after_paragraph = "", "", False
    for node in nodes:
        start, end = node.map or (0, 0)
        if node.type == "heading":
            heading, label = _words(node), ""
        elif node.type.endswith("_list"):
            if label:
                spans.pop()
            under = " > ".join(filter(None, [heading, label]))
            spans += [span for item in node.children for span in _item_spans(item, under, lead)]
        elif node.type in ("fence", "code_block", "table") and after_paragraph:
            spans[-1] = spans[-1][0], end, heading, ""
        elif node.type != "hr" and not (node.type == "html_block" and _is_comment(node)):
            spans.append((start, end, heading, ""))
        label, after_paragraph = _label(node), node.type == "paragraph"
        lead = _words(node)[-200:] if node.type in ("heading", "paragraph") else ""
    return spans


def _item_spans(item: SyntaxTreeNode, heading: str, lead: str) -> list[_Span]:
    parts = item.children
    if len(parts) > 1 and _label(parts[0]) and parts[1].type.endswith("_list"):
        return _spans(parts, heading)
    return [(*item.map, heading, lead)] if item.map and parts else []


def _label(node: SyntaxTreeNode) -> str:
    """The words of a paragraph that only names what follows: short, and bold or ending in `:`."""
    text = _words(node) if node.type == "paragraph" else ""
    colons = ":\uff1a"
    bare = text.strip(f"*_ {colons}")
    is_bold = text.startswith("**") and text.rstrip(colons).endswith("**") and "**" not in bare
    is_label = is_bold or text.rstrip("*_").endswith(tuple(colons))
    return bare if is_label and len(bare.encode()) <= 40 and len(bare.split()) <= 4 else ""


def _words(node: SyntaxTreeNode) -> str:
    return node.children[0].content.strip() if node.children else ""


def _parse(text: str) -> SyntaxTreeNode:
    # Only the blocks matter, and parsing what is inside them takes most of the time.
    return SyntaxTreeNode(MarkdownIt().enable("table").disable("inline").parse(text))


def _imports(text: str, folder: Path) -> Iterator[Path]:
    """The targets of `@path`, which does not count inside code or a comment."""
    nodes = _parse("\n".join(_in_place(given_lines(text)))).walk() if "@" in text else ()
    for node in (node for node in nodes if node.type == "inline" and "@" in node.content):
        pieces = MarkdownIt().parseInline(node.content)[0].children or []
        for mention in _IMPORT.findall("\n".join(p.content for p in pieces if p.type == "text")):
            name = mention.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)]}\u3002")
            target = folder / os.path.expanduser(name)
            # `@alice` and `@scope/package` are not imports that went missing.
            if target.suffix[1:].isalpha() or os.path.isfile(target):
                yield target


def named(folder: Path, name: str) -> list[Path]:
    """In any letter case."""
    return sorted(path for path in folder.glob("*") if path.name.lower() == name.lower())
