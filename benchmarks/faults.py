"""The long fault run: `python -m benchmarks.faults [kills] [seed]`."""

import sys
import tempfile
from pathlib import Path

from tests.support import faults


def main(kills=200, seed=2027):
    with tempfile.TemporaryDirectory() as folder:
        counts = faults.run(Path(folder), kills, seed)
    print("Nothing lost or doubled:", ", ".join(f"{n:,} {kind}" for kind, n in counts.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
