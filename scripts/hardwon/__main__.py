"""`python -m hardwon`. Hooks run this file by path, so that the code matches the plugin's."""

import os
import sys

if __name__ == "__main__":
    if not __package__:
        sys.path[0] = os.path.dirname(sys.path[0])

    try:
        from hardwon.cli.main import main
    except ImportError as error:
        from hardwon.python_setup.interpreter import explain

        sys.exit(f"Error: {error}. {explain()}")

    main()
