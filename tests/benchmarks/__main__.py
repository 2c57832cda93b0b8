"""Time our calls beside their peers, and write the rows that were run into docs/speed.md."""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import table
from tests.benchmarks.cases import all_cases, jobs_by_topic
from tests.benchmarks.harness import measure

PINS = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
"""These would keep BLAS from using the best code for this processor."""


def in_fresh_process(name, scale):
    """A case's rows, or None if it failed."""
    environment = {key: value for key, value in os.environ.items() if key not in PINS}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "rows")
        command = [sys.executable, "-m", __package__, name, f"--scale={scale}", f"--out={out}"]
        failed = subprocess.run(command, env=environment, cwd=table.PAGE.parents[1]).returncode
        return None if failed else pickle.loads(out.read_bytes())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the cases whose name holds any of these, in any case")
    parser.add_argument("--scale", type=float, default=1.0, help="times each size; unless 1, no docs are written")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument("--out", type=Path, help=argparse.SUPPRESS)
    options, cases = parser.parse_args(), all_cases()
    if options.out:
        options.out.write_bytes(pickle.dumps(measure(cases[options.filters[0]], options.scale)))
        return None
    names = [name for name in cases if any(word.lower() in name.lower() for word in options.filters or [""])]
    if not names:
        parser.error(f"no case's name holds any of {options.filters}; see --list")
    if options.list:
        return print(*names, sep="\n")
    print(table.machine(), table.HEADER, sep="\n", flush=True)
    faults = []
    for name in names:
        rows = in_fresh_process(name, options.scale)
        if rows is None or any(row.is_wrong for row in rows):
            faults.append(name)
        if rows:
            print(*map(table.line, rows), sep="\n", flush=True)
        if rows and options.scale == 1:
            table.PAGE.write_text(table.rewritten(table.PAGE.read_text("utf-8"), rows, jobs_by_topic()), "utf-8")
    return f"These failed, or disagreed with a peer: {'; '.join(faults)}" if faults else None


if __name__ == "__main__":
    sys.exit(main())
