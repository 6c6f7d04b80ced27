"""The entry point of every hook. The work is in `scripts/hardwon/live/`."""

import gc
import os
import sys

gc.disable()  # A hook ends before it has garbage worth the search.

plugin = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
scripts = os.path.join(plugin, "scripts")
# In a wheel the plugin is inside the package. Last on the path, its neighbours shadow nothing.
sys.path.append(scripts if os.path.isdir(scripts) else os.path.dirname(os.path.dirname(plugin)))

from hardwon.live.hooks import main  # noqa: E402

main()
