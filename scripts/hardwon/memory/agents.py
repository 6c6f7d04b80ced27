"""The levels above skills: routing notes, the generalist prompt, and specialists."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.frontmatter import take, text_of
from hardwon.store.files import Files
from hardwon.text import read_text

GENERALIST = "agents/generalist.md"
ROUTING = "routing.md"


class Specialist(BaseModel):
    """A Claude Code subagent. It gets the generalist prompt from a hook, not from its file."""

    name: str
    description: str = ""
    prompt: str = ""
    other: dict[str, Any] = Field({}, description="More front matter, such as `tools` or `model`.")

    @classmethod
    def parse(cls, text: str, fallback_name: str = "") -> "Specialist":
        fields, body = frontmatter.split(text)
        name = text_of(take(fields, "name")) or fallback_name
        description = text_of(take(fields, "description"))
        return cls(name=name, description=description, prompt=body.strip("\n"), other=fields)

    def render(self) -> str:
        # Claude Code skips a subagent that has no description.
        fields = {"name": self.name, "description": self.description or self.name}
        return frontmatter.join(fields | self.other, self.prompt)


def specialist_path(name: str) -> str:
    return f"agents/{name}.md"


def published_path(worktree: Path, name: str) -> Path:
    return worktree / ".claude" / "agents" / f"{name}.md"


def read_specialists(files: Files) -> list[Specialist]:
    """Every specialist, by name. A specialist's name is that of its file."""
    return [
        Specialist.parse(files.read(path) or "").model_copy(update={"name": name})
        for path in files.under("agents")
        if path == specialist_path(name := Path(path).stem) != GENERALIST
    ]


def publish_specialists(
    files: Files, worktree: Path, previous: Files | None, earlier: Container[str] = ()
) -> list[Path]:
    """Make `.claude/agents/` follow the change from `previous` to `files`; return what changed.

    Call it before `files` is committed, while `previous` still reads the old memory. With no
    `previous`, every specialist is new. If a person's file is in the way, nothing is touched.
    The texts `earlier` are Hardwon's too.
    """
    old, new = _rendered(previous), _rendered(files)
    changes: dict[Path, str | None] = {}
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) == new.get(name):
            continue
        path = published_path(worktree, name)
        if not path.parent.resolve().is_relative_to(worktree.resolve()):
            raise HardwonError(
                f"{path.parent} is a link that leads out of {worktree}, so Hardwon does not "
                "write there. Make it a real folder, and try again."
            )
        found = read_text(path) if path.is_file() else None
        if found == new.get(name):
            continue
        is_ours = found and (found == old.get(name) or found in earlier)
        if path.is_symlink() or (path.exists() and not is_ours):
            raise HardwonError(
                f"{path} {'was edited by hand' if name in old else 'is not from Hardwon'}, so "
                "nothing was changed. Move it away or rename it, and try again."
            )
        changes[path] = new.get(name)
    for path, text in changes.items():
        if text is None:
            path.unlink()
        else:
            locations.replace_file(str(path), text.encode())
    return list(changes)


def _rendered(files: Files | None) -> dict[str, str]:
    return {one.name: one.render() for one in read_specialists(files)} if files else {}
