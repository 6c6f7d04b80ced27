"""A clock that a benchmark sets. Import it before Hardwon, which keeps hold of `time.time`."""

import time

now = time.time()
time.time = lambda: now
