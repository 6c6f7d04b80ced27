"""Small typed records among a project's text files."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from hardwon.store.files import Files

Record = TypeVar("Record", bound=BaseModel)


def read_record(files: Files, path: str, kind: type[Record]) -> Record:
    """A record that is missing or damaged reads as a new one: its work can be done again."""
    try:
        return kind.model_validate_json(files.read(path) or "{}")
    except ValidationError:
        return kind()


def write_record(files: Files, path: str, record: BaseModel) -> None:
    files.write(path, record.model_dump_json(indent=2, exclude_none=True) + "\n")
