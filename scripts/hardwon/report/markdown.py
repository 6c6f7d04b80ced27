"""Markdown from models and users, as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Callable
from itertools import pairwise
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from hardwon.text import one_line

# Past this a text is shown as it is: parsing it would be slow, and nobody reads it here.
_LONGEST_PARSED = 100_000
_LABEL_CHARACTERS = 80
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.add_render_rule("table_open", lambda *_: '<div class="scrolls"><table>')
_PARSER.add_render_rule("table_close", lambda *_: "</table></div>")


def to_html(text: str, link_to: Callable[[str], str]) -> Markup:
    """`link_to` gives a link's place in the report, or nothing: then its address is only shown."""
    if len(text) > _LONGEST_PARSED:
        return Markup("<pre>{}</pre>").format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        token.attrs = {key: value for key, value in token.attrs.items() if key == "start"}
        if token.type.startswith("heading"):
            token.tag = f"h{min(max(int(token.tag[1]) + 1, 3), 6)}"  # The page has the first two.
        if token.children:
            token.children = _inline(token.children, link_to)
    _label_cells(tokens)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def with_code(text: str) -> Markup:
    """For lines that quote traces: backticks mark code, and nothing else has a meaning."""
    parts = enumerate(re.split("`([^`]+)`", text))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in parts)


def _label_cells(tokens: list[Token]) -> None:
    """On a phone a row's cells stand one below the other, each under its column's heading."""
    headings: list[str] = []
    column = 0
    for token, inside in pairwise(tokens):
        if token.type == "table_open":
            headings = []
        elif token.type == "tr_open":
            column = 0
        elif token.type == "th_open":
            words = "".join(part.content for part in inside.children or [])
            headings.append(one_line(words, _LABEL_CHARACTERS))
        elif token.type == "td_open":
            token.attrs = {"data-heading": headings[column]}
            column += 1


def _inline(tokens: list[Token], link_to: Callable[[str], str]) -> list[Token]:
    kept: list[Token] = []
    shown: str | None = None  # The address of the open link, if that is not kept as a link.
    for token in tokens:
        if token.type == "image":
            token = _text(f"[image: {token.content or unquote(str(token.attrs['src']))[:200]}]")
        elif token.type == "link_open":
            address = unquote(str(token.attrs["href"]))
            if place := link_to(address):
                token.attrs = {"href": place}
            else:
                shown = "" if token.markup == "autolink" else address
                continue
        elif token.type == "link_close" and shown is not None:
            token, shown = _text(f" ({shown})" if shown else ""), None
        kept.append(token)
    return kept


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)
