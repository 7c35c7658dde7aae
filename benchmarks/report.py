"""Results as Markdown, ready for docs/performance.md."""

from itertools import chain


def print_table(heading, rows):
    for row in chain([heading, ["---"] * len(heading)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()
