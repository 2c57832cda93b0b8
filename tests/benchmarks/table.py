"""The tables in docs/speed.md."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

import psutil

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
START, END = "<!-- table: start -->", "<!-- table: end -->"
HEADER = "| Job | Ours | Peak memory | Peer | Its time | Ratio | Target | Met | Results |\n" + "|---" * 9 + "|"
LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "faiss-cpu",
    "pyamg",
    "quitefastmst",
    "rinnd",
    "umap-learn",
    "openTSNE",
)


def line(row):
    memory = f"{row.peak / 1e6:,.1f} MB" * bool(row.peak) + (
        f" (limit {row.memory_limit / 1e6:,.1f})" if row.memory_limit else ""
    )
    results = "not compared" if row.agreement is None else "DIFFER: " * row.is_wrong + row.agreement.note
    goal = ("none", "") if row.target is None else (f"{row.target:.3g}×", "yes" if row.is_met else "**no**")
    times = [f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms" for seconds in _seconds(row)]
    return f"| {' | '.join([row.job, times[0], memory, row.peer, times[1], f'{row.ratio:.3g}×', *goal, results])} |"


def _seconds(row):
    return float(f"{row.seconds:.3g}"), float(f"{row.peer_seconds:.3g}")


def machine():
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in LIBRARIES if name in installed)
    return (
        f"Last run on {model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}."
    )


def rewritten(page, rows, topics):
    """The page with new lines for the jobs in `rows`. Other lines stay, if their job is among those of `topics`."""
    before, tables, after = re.split(f"{START}|{END}", page)
    lines = {job: [] for jobs in topics.values() for job in jobs}
    for old in tables.splitlines():
        job = old.removeprefix("| ").partition(" | ")[0]
        if job in lines and all(job != row.job for row in rows):
            lines[job].append(old)
    for row in rows:
        lines[row.job].append(line(row))
    sections = {topic: [text for job in jobs for text in lines[job]] for topic, jobs in topics.items()}
    sections = {topic: texts for topic, texts in sections.items() if texts}
    parts = [machine(), _summary(sections)]
    parts += ["\n".join([f"### {topic}\n", HEADER, *texts]) for topic, texts in sections.items()]
    return before + START + "\n" + "\n\n".join(parts) + "\n" + END + after


def _summary(sections):
    lines = ["| Topic | Targets met | Missed |", "|---|---|---|"]
    for topic, texts in sections.items():
        met = sum(" | yes | " in text for text in texts)
        missed = [text.removeprefix("| ").partition(" | ")[0] for text in texts if " | **no** | " in text]
        lines.append(f"| {topic} | {met} of {met + len(missed)} | {'; '.join(missed)} |")
    return "\n".join(lines)
