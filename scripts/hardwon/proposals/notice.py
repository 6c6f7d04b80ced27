"""What hooks tell the user. Every command passes through here, so it loads little."""

from contextlib import suppress

import orjson

from hardwon.disk import locations
from hardwon.live.terms import terms
from hardwon.store.project import Project
from hardwon.text import count


def waiting(project: Project) -> dict[str, str]:
    """The verdict so far of each proposal that waits for review, by id."""
    found = {}
    for path in sorted(project.path.glob("proposals/*.json"), key=lambda p: (len(p.stem), p.stem)):
        try:
            proposal = orjson.loads(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
            if proposal["status"] == "pending":
                found[path.stem] = proposal["trial"]["verdict"]
        except (ValueError, KeyError, TypeError):
            found[path.stem] = "damaged"  # `review` says what is wrong with it.
    return found


def note_wordings(project: Project) -> None:
    """Leave hooks the words for which there is a command now. See `live/reminders.py`."""
    names, lines = {path.stem for path in project.path.glob("commands/*.md")}, []
    for file in sorted(project.path.glob("proposals/*.json")) if names else []:
        with suppress(ValueError, KeyError, TypeError):
            fields = orjson.loads(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
            if fields["level"] == "command" and fields["name"] in names:
                said = ({term for term, _ in terms(words)} for words in fields["signatures"])
                lines += [" ".join([fields["name"], *sorted(own)]) for own in said if own]
    path, text = str(project.path / locations.WORDINGS), "\n".join(lines)
    if not text:
        locations.remove_file(path)
    elif text != locations.read_line(path):
        locations.replace_file(path, text.encode(), sync=False)


def announce(project: Project) -> None:
    """Leave the line that hooks show to the user. Its first row tells them when it is news."""
    path = str(project.path / locations.NOTICE)
    verdicts = waiting(project)
    if not verdicts:
        locations.remove_file(path)
        return
    proved = list(verdicts.values()).count("better")
    news = f"{list(verdicts)[-1]}-{proved}"
    line = f"Hardwon has {count(len(verdicts), 'proposal')} for you"
    line += f", {proved} with a good verdict" if proved else ""
    text = f"{news}\n{line}: /hardwon:review"
    if text != locations.read_line(path):
        locations.replace_file(path, text.encode())
