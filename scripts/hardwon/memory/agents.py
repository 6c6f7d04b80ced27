"""The levels above skills: routing notes, the generalist prompt, and specialists."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from hardwon.memory import frontmatter
from hardwon.memory.frontmatter import take, text_of
from hardwon.store.files import Files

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
