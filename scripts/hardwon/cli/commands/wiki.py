"""`hardwon wiki`: shows the index or a page."""

from difflib import get_close_matches
from pathlib import PurePosixPath

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, style
from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.proposals.impact import IMPACT
from hardwon.wiki.pages import INDEX, LOGS, PATTERNS, read_patterns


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
    paths = {PurePosixPath(path).stem: path for path in (INDEX, LOGS, IMPACT)}
    if name in paths:
        path, text = paths[name], files.read(paths[name]) or ""
    else:
        patterns = {n.lower(): p for p in read_patterns(files) for n in (*p.merged, p.name)}
        if name not in patterns:
            close = get_close_matches(name, [*paths, *patterns], n=1)
            hint = f"Did you mean '{close[0]}'?" if close else f"`{how_to('wiki')}` lists them."
            raise HardwonError(f"The wiki has no page '{page}'. {hint}")
        pattern = patterns[name]
        detectors = "".join(f"\nDetector: {detector.describe()}." for detector in pattern.detectors)
        path, text = pattern.path, pattern.body + detectors
        for old in pattern.merged:
            said = frontmatter.split(files.read(f"{PATTERNS}/{old}.md") or "")[1]
            said = said.strip().partition("\n")[2]  # Without the line that points here.
            text += f"\n\n## Merged into this page: {old}\n{said}"
    lines = [style(line, bold=True) if line.startswith("#") else line for line in text.split("\n")]
    invocation.answer(
        {"page": name, "path": files.folder / path, "text": text}, "\n".join(lines).rstrip()
    )
