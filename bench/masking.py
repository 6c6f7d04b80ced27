"""What masking hides in a folder of transcripts, what it costs, and how that cost grows.

.venv/bin/python bench/masking.py FOLDER [--show]
"""

import argparse
import sys
import time
import timeit
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.masking import find, mask, mask_value

# Each is repeated, to make every search start as often as it can and look as far as it can.
HOSTILE = (
    *("a", "key", "token=", 'password="', "password='\\'", 'pwd=\\"', "--secret ", "cookie:"),
    *("://a:", "://@", "curl -u ", "bearer ", "eyJ", "eyJ-", "sk-", "AKIA ", "ghp_x", "TOKEN=a1"),
    *("password ", "password is ", "password for a ", "ENV A_PASSWORD ", "pw,value", "('pw',"),
    *(" -p", "login -p ", "curl -b ", "echo a|", "echo ", "passwd <<", "htpasswd -b ", "a:b@"),
    *("@", "identified by ", "PASSWORD '", "密码是", "a!", "'a!", "aB3" * 12 + " "),
    *(f"-----{edge} PRIVATE KEY-----{'aB' * 20}" for edge in ("BEGIN", "END")),
)


def strings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            # The signatures of reasoning and the bytes of images are never stored.
            if name not in ("signature", "data"):
                yield from strings(item, name)


def seconds(work: partial[object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def survey(folder: Path, show: bool) -> None:
    lines, fields = [], []
    for path in sorted(folder.rglob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(orjson.JSONDecodeError, AttributeError):
                fields += strings(orjson.loads(line).get("message", {}).get("content"))
                lines.append(line)
    size = sum(len(text) for _, text in fields)
    if not size:
        sys.exit(f"There are no transcripts in {folder}.")

    kinds: Counter[str] = Counter()
    hidden = 0
    for _, text in fields:
        for start, end, kind in find(text):
            kinds[kind] += 1
            hidden += end - start
            if show:
                print(f"{kind:12} {text[max(start - 40, 0) : start]!r} {text[start:end][:40]!r}")
    changed = sum(mask_value(key, text) != text for key, text in fields)
    print(f"Messages hold {size:,} characters in {len(fields):,} strings.")
    print(f"Masked: {hidden:,} characters ({hidden / size:.4%}) in {changed} strings.")
    print(", ".join(f"{kind} {count}" for kind, count in kinds.most_common()))
    masking = seconds(partial(lambda: all(mask_value(*field) or True for field in fields)))
    parsing = seconds(partial(lambda: all(orjson.loads(line) for line in lines)))
    print(f"{size / masking / 1e6:.0f} MB/s, {masking / parsing:.1f} times parsing with orjson.")


def scaling() -> None:
    print("\nHostile input: CPU seconds for 200 kB, and the ratio to 20 kB (10 is linear)")
    for piece in HOSTILE:
        small, large = (
            seconds(partial(mask, piece * (size // len(piece)))) for size in (20_000, 200_000)
        )
        print(f"  {piece[:24]!r:28} {large:6.3f} {large / small:5.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each secret that is found")
    options = parser.parse_args()
    survey(options.folder, options.show)
    scaling()
