"""`hardwon wiki`: shows the index or a page."""

from pathlib import PurePosixPath

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, style
from hardwon.errors import HardwonError
from hardwon.masking import mask
from hardwon.store.files import Files
from hardwon.text import did_you_mean

_FIXED_PAGES = ("index", "logs", "skill-impact")


@click.command()
@click.argument("page", default="index")
@invoked
def wiki(invocation: Invocation, page: str) -> None:
    """Show the wiki's index, or a PAGE: a pattern's name, `logs` or `skill-impact`.

    \b
    Examples:
      hardwon wiki
      hardwon wiki skill-impact
    """
    files = invocation.project.files()
    name = PurePosixPath(page.lower()).name.removesuffix(".md")
    if name in _FIXED_PAGES:
        path, text = f"wiki/{name}.md", files.read(f"wiki/{name}.md") or ""
    else:
        path, text = _pattern(files, name, page)
    text = mask(text)
    lines = [style(line, bold=True) if line.startswith("#") else line for line in text.split("\n")]
    invocation.answer(
        {"page": name, "path": files.folder / path, "text": text}, "\n".join(lines).rstrip()
    )


def _pattern(files: Files, name: str, typed: str) -> tuple[str, str]:
    """Its path and text. Only a pattern needs the parsers, which are slow to load."""
    from hardwon.memory import frontmatter
    from hardwon.wiki.pages import PATTERNS, read_patterns

    patterns = {n.lower(): p for p in read_patterns(files) for n in (*p.merged, p.name)}
    if name not in patterns:
        hint = did_you_mean(name, [*_FIXED_PAGES, *patterns]) or f"`{how_to('wiki')}` lists them."
        raise HardwonError(f"The wiki has no page '{typed}'. {hint}")
    pattern = patterns[name]
    text = pattern.body + "".join(f"\nDetector: {d.describe()}." for d in pattern.detectors)
    for old in pattern.merged:
        said = frontmatter.split(files.read(f"{PATTERNS}/{old}.md") or "")[1]
        said = said.strip().partition("\n")[2]  # Without the line that points here.
        text += f"\n\n## Merged into this page: {old}\n{said}"
    return pattern.path, text
