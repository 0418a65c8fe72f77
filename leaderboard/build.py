"""Build this folder's board, or `add` to it, or `rescore` it. See docs/leaderboard.md."""

import sys
from pathlib import Path

from entscore.cli import leaderboard, main

if __name__ == "__main__":
    main(["--dir", str(Path(__file__).parent), *sys.argv[1:]], leaderboard.app)
