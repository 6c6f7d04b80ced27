"""Reading a transcript's fields. One that is missing, or has another type, is empty."""

from datetime import datetime, timezone
from typing import Any

Record = dict[str, Any]
Fields = dict[str, Any]  # Of an event.


def text_in(record: Record, name: str) -> str:
    value = record.get(name)
    return value if isinstance(value, str) else ""


def mapping_in(record: Record, name: str) -> Record:
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def count_in(record: Record, name: str) -> int:
    value = record.get(name)
    return value if type(value) is int else 0


def blocks_in(record: Record, name: str = "content") -> list[Record]:
    content = record.get(name)
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def texts_in(record: Record, name: str = "content") -> list[str]:
    return [text for block in blocks_in(record, name) if isinstance(text := block.get("text"), str)]


def seconds(stamp: str) -> float:
    try:
        moment = datetime.fromisoformat(stamp.replace("Z", "+00:00"))
    except ValueError:
        return 0
    if not 1970 < moment.year < 2999:
        return 0
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
