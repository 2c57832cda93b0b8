"""Time our calls beside their peers, and write the rows that were run into docs/speed.md."""

import argparse
import multiprocessing
import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

from tests.benchmarks import table
from tests.benchmarks.cases import all_cases, jobs_by_topic, measure_by_name

START_METHOD = "spawn" if sys.platform == "win32" else "forkserver"
PINS = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
"""These would keep BLAS from using the best code for this processor."""


def in_fresh_process(name, scale):
    """A case's rows, or None if it failed. The process is forked from a server that has only imported the library."""
    with ProcessPoolExecutor(1, multiprocessing.get_context(START_METHOD)) as pool:
        try:
            return pool.submit(measure_by_name, name, scale).result()
        except Exception:
            traceback.print_exc()
            return None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the cases whose name holds any of these, in any case")
    parser.add_argument("--scale", type=float, default=1.0, help="times each size; unless 1, no docs are written")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    options, cases = parser.parse_args(), all_cases()
    names = [name for name in cases if any(word.lower() in name.lower() for word in options.filters or [""])]
    if not names:
        parser.error(f"no case's name holds any of {options.filters}; see --list")
    if options.list:
        return print(*names, sep="\n")
    print(table.machine(), table.HEADER, sep="\n", flush=True)
    for pin in PINS:
        os.environ.pop(pin, None)
    multiprocessing.set_forkserver_preload(["graphmanifold"])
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
