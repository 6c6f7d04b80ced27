"""Record the checksum of the entries. The auditor refuses books whose seal is out of date."""

import hashlib
from pathlib import Path

data = Path(__file__).parents[1] / "data"
words = (data / "entries.csv").read_text(encoding="utf-8-sig").split()
(data / "seal.txt").write_text(hashlib.sha256(" ".join(words).encode()).hexdigest() + "\n")
