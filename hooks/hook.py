"""The entry point of every hook. The work is in `scripts/hardwon/live/`."""

import os
import sys

sys.path.insert(0, os.path.join(os.path.dirname(os.path.dirname(__file__)), "scripts"))

from hardwon.live.hooks import main

main()
