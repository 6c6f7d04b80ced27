"""The marked block in `AGENTS.md`, for agents other than Claude Code."""

import codecs
import re

from hardwon.errors import HardwonError
from hardwon.memory.export.skill_format import SKILL_FILE, Native

_BEGIN = "<!-- hardwon:begin (kept by `hardwon export`; write your own text outside this block) -->"
_END = "<!-- hardwon:end -->"
_MARKER = re.compile(r"(?:^|(?<=[\r\ufeff]))<!-- hardwon:(begin|end)\b[^\r\n]*", re.MULTILINE)
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def block(short_rules: str, skills: list[Native], folder: str) -> str:
    """The block with its markers, or nothing if there is no rule to put in it.

    Agents read this file in every session, so a skill is only pointed to.
    """
    pointers = (
        f"- {skill.description} When this applies, read `{folder}/{skill.name}/{SKILL_FILE}`."
        for skill in skills
    )
    parts = ["\n".join(pointers), short_rules]
    if not any(parts):
        return ""
    rules = "\n\n".join(filter(None, parts)).replace("<!-- hardwon:", "<!-- hardwon ")
    return f"{_BEGIN}\n\n## Rules for this project\n\n{rules}\n\n{_END}"


def without_block(text: str) -> str:
    markers = list(_MARKER.finditer(text))
    return text[: markers[0].start()] + text[markers[-1].end() :] if markers else text


class Document:
    """A file's bytes, split around the block. What is outside it comes back as it was."""

    def __init__(self, content: bytes) -> None:
        self._encoding = _UTF16.get(content[:2], "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        try:
            text = content.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise HardwonError("it is not text; save it as UTF-8") from error
        self._line_end = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        markers = list(_MARKER.finditer(text))
        if [marker[1] for marker in markers] not in ([], ["begin", "end"]):
            raise HardwonError(
                "its hardwon markers do not pair up; delete what is left of the block"
            )
        start, end = (markers[0].start(), markers[1].end()) if markers else (len(text), len(text))
        self._head, self._tail = text[:start], text[end:]
        self.block = text[start:end].replace("\r\n", "\n")

    def with_block(self, block: str) -> bytes:
        head, tail, end = self._head, self._tail, self._line_end
        if not self.block:
            if head.lstrip("\ufeff"):
                head += end if head.endswith("\n") else end * 2
            tail = end
        elif not block:
            # The line ends that came with the block go with it.
            head = head.removesuffix(end) if head.endswith(end * 2) else head
            tail = tail.removeprefix(end)
        return (head + block.replace("\n", end) + tail).encode(self._encoding, self._errors)
