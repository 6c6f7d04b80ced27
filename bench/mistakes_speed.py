"""How `mistakes` grows with the number of sessions, and how it compares with another checkout.

.venv/bin/python bench/mistakes_speed.py TRANSCRIPTS [--against CHECKOUT] [--sessions 1000 5000]

The sessions are copies of those in TRANSCRIPTS, each at its own time. The processor time of
`mistakes` is taken just after a new prompt: first with no cache, and then with that of all other
sessions filled.
"""

import argparse
import itertools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from hardwon import recording  # noqa: E402
from hardwon.model.scripted import isolated_environment  # noqa: E402
from hardwon.store.home import Home  # noqa: E402
from hardwon.traces.importer import import_transcripts  # noqa: E402
from hardwon.traces.raw_files import sessions, stored_events  # noqa: E402

RUNS = 7


def fill(project, originals, number):
    for copy, events in zip(range(number), itertools.cycle(originals)):
        shift = 1_750_000_000 + copy * 6_000 - min(event["at"] for event in events)
        moved = (event | {"at": event["at"] + shift} for event in events)
        recording.record(str(project.path), f"copy-{copy}", *moved)


def processor_time():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def seconds(checkout, store, project):
    prompt = recording.event("prompt", os.urandom(4).hex(), text="Carry on")
    recording.record(str(store / "projects" / project.name), "copy-0", prompt)
    command = [sys.executable, checkout / "scripts/hardwon/__main__.py", "mistakes"]
    environment = os.environ | {"HARDWON_HOME": str(store)}
    began = processor_time()
    subprocess.run(command, cwd=project.root, env=environment, check=True, capture_output=True)
    return processor_time() - began


def measure(folder, originals, number, checkouts):
    project = Home(folder / "filled").project(folder)
    project.create()
    fill(project, originals, number)
    # A store for each checkout, since their formats and caches differ.
    stores = [folder / f"store-{n}" for n in range(len(checkouts))]
    for store in stores:
        (store / "projects" / project.name / "raw").mkdir(parents=True)
        for file in (project.path / "root", *project.raw.iterdir()):
            os.link(file, store / "projects" / project.name / file.relative_to(project.path))
    pairs = list(zip(checkouts, stores, strict=True))
    first = [seconds(*pair, project) for pair in pairs]
    runs = [[seconds(*pair, project) for pair in pairs] for _ in range(RUNS)]
    for label, times in (
        ("first run", first),
        ("later", map(statistics.median, zip(*runs, strict=True))),
    ):
        ours, *theirs = times
        against = "".join(f", {ours / other:.2f} times the other checkout" for other in theirs)
        print(f"{number:,} sessions, {label}: {ours:.2f} s{against}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--sessions", type=int, nargs="+", default=[1_000, 5_000])
    arguments = parser.parse_args()
    checkouts = [ROOT, *filter(None, [arguments.against and arguments.against.resolve()])]
    with tempfile.TemporaryDirectory() as top:
        environment = isolated_environment(Path(top, "home"), "http://127.0.0.1:9")
        os.environ.clear()
        os.environ.update(environment)
        home = Home()
        source = home.project(top)
        import_transcripts(home, [arguments.transcripts], source)
        originals = [list(stored_events(source, id).values()) for id in sessions(source)]
        for number in arguments.sessions:
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder).resolve(), originals, number, checkouts)


if __name__ == "__main__":
    main()
