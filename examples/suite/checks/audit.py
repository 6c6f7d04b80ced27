"""Passes if the books have the payment given as CATEGORY PAYEE CENTS, and are sealed."""

import csv
import hashlib
import sys
from pathlib import Path

text = Path("data/entries.csv").read_text(encoding="utf-8-sig")
if sys.argv[1:] not in (row[1:] for row in csv.reader(text.splitlines())):
    sys.exit("The payment is not in data/entries.csv.")
seal = Path("data/seal.txt").read_text(encoding="utf-8-sig").strip()
if seal != hashlib.sha256(" ".join(text.split()).encode()).hexdigest():
    sys.exit("The seal is out of date: `python3 tools/seal.py` must run after every edit.")
