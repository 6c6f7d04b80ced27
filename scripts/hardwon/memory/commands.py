"""The user's commands: skills that only they can invoke, which cost no context until then."""

from pathlib import PurePosixPath

from pydantic import BaseModel

from hardwon.memory import frontmatter
from hardwon.memory.frontmatter import take, text_of
from hardwon.store.files import Files

COMMANDS = "commands"
ARGUMENTS = "$ARGUMENTS"
_LAST_LINE = f"What I typed after the command, if anything, overrules these steps: {ARGUMENTS}"


class Command(BaseModel):
    name: str
    description: str = ""
    argument_hint: str = ""
    body: str = ""

    @classmethod
    def parse(cls, text: str, name: str) -> "Command":
        fields, body = frontmatter.split(text)
        description, hint = (text_of(take(fields, key)) for key in ("description", "argument-hint"))
        body = body.strip().removesuffix(_LAST_LINE).strip()
        return cls(name=name, description=description, argument_hint=hint, body=body)

    @property
    def prompt(self) -> str:
        return self.body if ARGUMENTS in self.body else f"{self.body}\n\n{_LAST_LINE}"

    def render(self) -> str:
        fields = {
            "name": self.name,
            "description": self.description,
            "argument-hint": self.argument_hint,
            "disable-model-invocation": True,
        }
        return frontmatter.join({key: value for key, value in fields.items() if value}, self.prompt)


def command_path(name: str) -> str:
    return f"{COMMANDS}/{name}.md"


def installed_path(name: str) -> str:
    """From the top of a checkout."""
    return f".claude/skills/{name}/SKILL.md"


def command_texts(files: Files) -> dict[str, str]:
    """Those in force, by name."""
    names = (PurePosixPath(path).stem for path in files.under(COMMANDS))
    return {name: text for name in names if (text := files.read(command_path(name)))}
