"""An imported event says which rules masked it, so that the same rules need not read it twice."""

from zlib import crc32

from hardwon.masking.session import FREE_TEXT
from hardwon.traces.cache import code_version
from hardwon.traces.raw_files import Fields

_SEAL = "seal"


def sealed(event: Fields) -> Fields:
    """For an event that was masked just now, along with the rest of its session."""
    return event | {_SEAL: _checksum(event)} if _texts(event) else event


def needs_masking(event: Fields) -> bool:
    """Other rules break the seal, and so does any change to the text, such as an amendment."""
    return bool(_texts(event)) and not (_SEAL in event and event[_SEAL] == _checksum(event))


def _texts(event: Fields) -> list[object]:
    return [event[name] for name in FREE_TEXT if name in event]


def _checksum(event: Fields) -> int:
    return crc32("\0".join(map(str, _texts(event))).encode(errors="replace"), code_version())
