"""Markdown with YAML front matter, read as people really write it."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n*", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"^(\w[\w.-]*)[ \t]*:(?!//)", re.MULTILINE)
_ITEM = re.compile(r"^- +", re.MULTILINE)
_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 16


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the body. Never raises: a value that is not valid YAML is read as text."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    block = _BLOCK.match(text)
    if not block:
        return {}, text
    fields = load(block[1])
    if isinstance(fields, dict):
        return {str(key): value for key, value in fields.items()}, text[block.end() :]
    # Two horizontal rules with prose between them are not front matter.
    return {}, text if fields else text[block.end() :]


def join(fields: Mapping[str, Any], body: str) -> str:
    body = body.strip("\n")
    return f"---\n{dump(dict(fields)) if fields else ''}---\n" + (f"\n{body}\n" if body else "")


def load(text: str, depth: int = 0) -> Any:
    """YAML, or failing that each entry by itself, or failing that the plain words."""
    try:
        if isinstance(value := _strict(text), dict | list) or not _KEY.match(text):
            return value
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        pass
    text = textwrap.dedent(text).strip()
    if depth < _MAX_DEPTH and _ITEM.match(text):
        return [load(f"  {item}", depth + 1) for item in _ITEM.split(text)[1:]]
    if depth < _MAX_DEPTH and (parts := _KEY.split(text)[1:]):
        return {key: _value(rest, depth) for key, rest in zip(parts[::2], parts[1::2], strict=True)}
    return " ".join(text.split())


def dump(value: object, inline_lists: bool = False) -> str:
    return yaml.dump(
        value,
        Dumper=_Dumper,
        allow_unicode=True,
        sort_keys=False,
        width=1_000_000,
        default_flow_style=None if inline_lists else False,
    )


def text_of(value: object) -> str:
    """A field that should be text, whatever YAML made of it."""
    if isinstance(value, list):
        return ", ".join(map(text_of, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}: {text_of(item)}" for key, item in value.items())
    return "" if value is None else str(value).strip()


def take(fields: dict[str, Any], key: str) -> Any:
    """Remove and return a field, in whatever letter case its key was written."""
    spelled = key if key in fields else next((k for k in fields if str(k).lower() == key), key)
    return fields.pop(spelled, None)


def _value(rest: str, depth: int) -> Any:
    try:
        return _strict(f"key: {rest}\n")["key"]
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        first, _, below = rest.partition("\n")
        if not first.strip():
            return load(below.expandtabs(2), depth + 1)
        if first.strip() in ("|", "|-", ">", ">-"):
            return textwrap.dedent(below).strip()
        return " ".join(rest.split())


def _strict(text: str) -> Any:
    # Aliases can make a short text load as a huge value, and deep nesting overflows the C stack.
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or depth > _MAX_DEPTH:
            raise ValueError("not plain data")
    return yaml.load(text, _LOADER)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML counts these three as line ends, and keeps them only when they are escaped.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
