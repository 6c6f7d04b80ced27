"""The user's commands: skills that only they can invoke, which cost no context until then."""

from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from hardwon.memory import frontmatter
from hardwon.memory.frontmatter import take, text_of
from hardwon.store.files import Files

COMMANDS = "commands"
ARGUMENTS = "$ARGUMENTS"
_ONLY_THE_USER = "disable-model-invocation"
_LAST_LINE = f"What I typed after the command, if anything, overrules these steps: {ARGUMENTS}"


class Command(BaseModel):
    name: str
    description: str = ""
    argument_hint: str = ""
    body: str = ""
    other: dict[str, Any] = {}  # More front matter, such as `allowed-tools`.

    @classmethod
    def parse(cls, text: str, fallback_name: str) -> "Command":
        fields, body = frontmatter.split(text)
        name = text_of(take(fields, "name")) or fallback_name
        take(fields, _ONLY_THE_USER)
        description, hint = (text_of(take(fields, key)) for key in ("description", "argument-hint"))
        body = body.strip().removesuffix(_LAST_LINE).strip()
        return cls(name=name, description=description, argument_hint=hint, body=body, other=fields)

    @property
    def prompt(self) -> str:
        return self.body if ARGUMENTS in self.body else f"{self.body}\n\n{_LAST_LINE}"

    def render(self) -> str:
        fields = {
            "name": self.name,
            "description": self.description,
            "argument-hint": self.argument_hint,
            _ONLY_THE_USER: True,
        }
        return frontmatter.join({k: v for k, v in fields.items() if v} | self.other, self.prompt)


def command_path(name: str) -> str:
    return f"{COMMANDS}/{name}.md"


def installed_path(name: str) -> str:
    """From the top of a checkout."""
    return f".claude/skills/{name}/SKILL.md"


def command_texts(files: Files) -> dict[str, str]:
    """Those in force, by name."""
    names = (PurePosixPath(path).stem for path in files.under(COMMANDS))
    return {name: text for name in names if (text := files.read(command_path(name)))}
