"""The files that come with a skill: scripts, references, images."""

import base64
from contextlib import suppress

from hardwon.store.files import Files
from hardwon.text import decode

# The store holds plain text. A file that would not survive as such is kept under this ending.
_ENCODED = ".hardwon-base64"


def is_supporting(path: str) -> bool:
    """Whether a path within a skill's folder goes along with the skill to the agent."""
    return path.lower() not in ("skill.md", "purpose.md")


def write_supporting(files: Files, name: str, path: str, content: bytes) -> None:
    text = decode(content)
    if text.encode() != content or "\0" in text or path.endswith(_ENCODED):
        path, text = path + _ENCODED, base64.encodebytes(content).decode()
    files.write(f"skills/{name}/{path}", text)


def read_supporting(files: Files, name: str) -> dict[str, bytes]:
    """Each file's exact bytes, by its path within the skill's folder."""
    found = {}
    for stored in files.under(f"skills/{name}"):
        path = stored.removeprefix(f"skills/{name}/")
        if is_supporting(path):
            with suppress(OSError, ValueError):
                found[path.removesuffix(_ENCODED)] = _content(files, stored)
    return found


def _content(files: Files, stored: str) -> bytes:
    text = files.read(stored) or ""
    if stored.endswith(_ENCODED):
        return base64.b64decode(text)
    # A file that was put into the store by hand may be binary as it is.
    file = files.folder / stored
    return raw if file.is_file() and decode(raw := file.read_bytes()) == text else text.encode()
