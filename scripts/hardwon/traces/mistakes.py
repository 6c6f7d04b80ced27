"""Finding a session's mistakes, by code alone."""

from hardwon.store.text import one_line
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import episodes
from hardwon.traces.findings import Cost, Kind, Mistake
from hardwon.traces.outcomes import shell_line, went_wrong
from hardwon.traces.reader import Trace
from hardwon.traces.shell import commands
from hardwon.traces.wording import call_line

__all__ = ["Cost", "Kind", "Mistake", "find_mistakes"]


def find_mistakes(trace: Trace) -> list[Mistake]:
    found = []
    for episode in episodes(trace):
        where = Mistake(
            signature="",
            kind="note",
            session=trace.session,
            episode=episode.ref,
            model=episode.model,
            headless=trace.headless,
        )
        for index, call in enumerate(episode.calls):
            if went_wrong(call) and (parts := commands(shell_line(call))):
                later = [c for c in episode.calls[index:] if shell_line(c) and not went_wrong(c)]
                fields = {
                    "signature": parts[0].text,
                    "kind": "command",
                    "call": call.id,
                    "at": call.at,
                    "failed": call_line(call),
                    "error": one_line(call.output),
                    "fix": call_line(later[0]) if later else "",
                    "detector": Detector(tool="Bash", program=parts[0].program, failed=True),
                    "step": Detector(tool="Bash", failed=False),
                    "chance": Detector(tool="Bash"),
                    "cost": Cost(calls=1),
                }
                found.append(where.model_copy(update=fields))
        for note in episode.notes:
            said = {"signature": one_line(note.text), "user_said": note.text, "at": note.at}
            found.append(where.model_copy(update=said))
    return found
