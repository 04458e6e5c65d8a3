"""Run the command as ``python -m skregion``."""

import sys

from skregion.cli import main

if __name__ == "__main__":
    sys.exit(main())
