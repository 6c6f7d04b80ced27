"""How long `import` takes beside parsing the same lines with orjson, and its peak memory.

    python bench/import_speed.py FOLDER [MEGABYTES] [--beside FOLDER]

It repeats the transcripts in FOLDER under fresh ids until they have that size (default 1000), and
measures at a tenth of the size and at the whole. Times are processor time, each in a new process.

With --beside, it does the same for a second folder, such as another agent's, and gives the ratios.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

HARDWON = Path(__file__).parents[1] / "scripts/hardwon/__main__.py"
PARSE = """
import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        try:
            orjson.loads(line)
        except ValueError:
            pass
"""
ID = re.compile(
    rb"\b[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-)|(?<=toolu_)\w{4}|(?<=msg_)\w{4}"
    rb'|(?<="call_)(?!id")\w{4}|(?<="ws_)\w{4}'
)


def multiply(samples, target, megabytes):
    """Write copies of `samples` that repeat no id. Returns their size in megabytes."""
    paths = [*samples.rglob("*.jsonl")]
    size = sum(path.stat().st_size for path in paths) / 1e6
    copies = max(round(megabytes / size), 1)
    # A line at a time, since a child's peak memory begins at its parent's.
    for copy, path in product(range(copies), paths):
        tag = b"%04x" % copy
        name = os.fsdecode(ID.sub(tag, os.fsencode(path.relative_to(samples))))
        (target / str(copy) / name).parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as original, (target / str(copy) / name).open("wb") as file:
            file.writelines(ID.sub(tag, line) for line in original)
    return size * copies


def measure(scratch, *arguments):
    """Processor seconds and peak megabytes of one Python process."""
    environment = {"HOME": str(scratch), "HARDWON_HOME": str(scratch / "store")}
    process = subprocess.Popen(
        [sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{arguments[:2]} failed")
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def run(samples, megabytes):
    """Seconds for a megabyte, and peak memory."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        size = multiply(samples, scratch / "in", megabytes)
        before, _ = measure(scratch, "-c", PARSE, scratch / "in")
        seconds, memory = measure(scratch, HARDWON, "import", scratch / "in")
        after, _ = measure(scratch, "-c", PARSE, scratch / "in")
    parsing = (before + after) / 2
    print(
        f"{size:6.0f} MB: import {seconds:.1f} s ({seconds / size * 1000:.1f} ms a MB), "
        f"orjson {parsing:.2f} s, ratio {seconds / parsing:.1f}, peak {memory:.0f} MB"
    )
    return seconds / size, memory


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("megabytes", type=float, nargs="?", default=1000)
    parser.add_argument("--beside", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    for wanted in (arguments.megabytes / 10, arguments.megabytes):
        seconds, memory = run(arguments.folder, wanted)
        if arguments.beside:
            its_seconds, its_memory = run(arguments.beside, wanted)
            ratios = f"{seconds / its_seconds:.2f} of the time, {memory / its_memory:.2f}"
            print(f"The first folder takes {ratios} of the memory.")


if __name__ == "__main__":
    main()
