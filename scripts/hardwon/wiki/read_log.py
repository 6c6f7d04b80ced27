"""What the maintainer and the proposer have read, and when. The rest is held out for the gate."""

import time
from typing import Literal

from pydantic import BaseModel, ValidationError

from hardwon.errors import HardwonError
from hardwon.mistakes.mistake import Mistake
from hardwon.store.files import Files

READ = "wiki/read.jsonl"


class Reading(BaseModel):
    v: Literal[1] = 1
    episode: str
    mistake: str = ""  # Its id. Empty for an episode that went well.
    signature: str = ""
    at: float
    whole_session: bool = True  # The proposer could read any episode of that session.

    @property
    def session(self) -> str:
        return self.episode.partition("/")[0]


def readings(files: Files) -> list[Reading]:
    found = []
    for number, line in enumerate((files.read(READ) or "").split("\n"), 1):
        try:
            found += [Reading.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            # Skipping the line could pass off a session that was read as held out.
            raise HardwonError(
                f"Line {number} of {files.folder / READ} is damaged. "
                f"Restore it with `git checkout {READ}` in {files.folder}."
            ) from error
    return found


def mark_read(files: Files, episode: str, mistake: Mistake | None = None) -> None:
    reading = Reading(episode=episode, at=time.time(), whole_session=False)
    if mistake:
        reading.mistake, reading.signature = mistake.id, mistake.own_sentence
    files.append(READ, reading.model_dump_json() + "\n")


def write_readings(files: Files, kept: list[Reading]) -> None:
    files.write(READ, "".join(reading.model_dump_json() + "\n" for reading in kept))
