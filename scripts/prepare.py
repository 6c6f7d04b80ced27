"""`prepare.py LOCK`: brings the checkout's .venv up to date with a lock file."""

import fcntl
import shutil
import sys
from pathlib import Path

from hardwon.python_setup.make_venv import CannotProvide, provide


def main(name: str) -> None:
    root = Path(__file__).resolve().parents[1]
    # A copy of the lock file marks the environment as current.
    wanted, installed = root / name, root / ".venv" / name
    with open(__file__, "rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        is_current = installed.exists() and installed.read_bytes() == wanted.read_bytes()
        if is_current and (root / ".venv/bin/python").exists():
            return
        print(f"Setting up {installed.parent} from {name} ...", file=sys.stderr)
        provide(str(installed.parent), str(wanted), lock.fileno())
        shutil.copyfile(wanted, installed)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (CannotProvide, OSError) as error:
        sys.exit(f"Error: Hardwon cannot be set up. {error}")
    except KeyboardInterrupt:
        sys.exit(130)
