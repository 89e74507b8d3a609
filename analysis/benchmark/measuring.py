"""Timing one job in a process of its own, so that its memory is its own and it can be stopped."""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 20
"""The seconds after which a peer is stopped."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    answer: object = None
    megabytes: float | None = None
    stopped: bool = False


def best_of(job, budget=1.0, most=5):
    """The least time of a few runs, fewer if they are long, and the last answer."""
    times = []
    while len(times) < most and sum(times) < budget:
        begin = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - begin)
    return min(times), answer


def _child(pipe, prepare, arguments):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # peers chatter
    job = prepare(*arguments)
    pipe.send("ready")
    seconds, answer = best_of(job)
    # getrusage would report the parent's peak if that is higher.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    pipe.send(Measured(seconds, answer, peak))


def measure(prepare, *arguments, patience=PATIENCE):
    """Time the function that ``prepare(*arguments)`` returns. Preparing and compiling are free."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_child, args=(theirs, prepare, arguments))
    child.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(patience) else Measured(patience, stopped=True)
    finally:
        child.kill()
        child.join()


def contest(prepare, jobs):
    """Measure each peer's job. Only the fastest matters, so one that falls far behind is stopped early."""
    measured, patience = {}, PATIENCE
    for name, arguments in jobs.items():
        measured[name] = measure(prepare, *arguments, patience=patience)
        patience = min(patience, 2 + 2 * measured[name].seconds)
    return measured


def command(*arguments, runs=5, **variables):
    """The wall time of ``python *arguments``, start-up included, with these environment variables."""
    words = [sys.executable, *map(str, arguments)]

    def run():
        # In an empty folder, or a sweep would reuse the runs that the one before left there.
        with tempfile.TemporaryDirectory() as folder:
            return subprocess.run(words, capture_output=True, cwd=folder, env=os.environ | variables)

    seconds, done = best_of(run, 4, runs)
    if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
        raise RuntimeError(done.stderr.decode())
    return Measured(seconds)


def duration(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def goal(ratio, target):
    return times(target) + (" (missed)" if ratio < target else "")


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def race_heading(title):
    heading(title, "input", "ours", "fastest peer", "its time", "ratio", "target", "peak MB, ours / its")


def race(label, ours, peers, target, agree=None):
    """Print our time beside that of the fastest peer, having checked that each one's answer is ours."""
    if ours.stopped:
        raise RuntimeError(f"{label}: no answer in {ours.seconds} s")
    for name, peer in peers.items():
        if agree and not peer.stopped and not agree(ours.answer, peer.answer):
            raise RuntimeError(f"{label}: {name} disagrees: {peer.answer} against {ours.answer}")
    name, peer = min(peers.items(), key=lambda item: item[1].seconds)
    ratio, over = peer.seconds / ours.seconds, "> " * peer.stopped
    memory = " / ".join("-" if each.megabytes is None else f"{each.megabytes:,.0f}" for each in (ours, peer))
    row(
        label,
        duration(ours.seconds),
        name,
        over + duration(peer.seconds),
        over + times(ratio),
        goal(ratio, target),
        memory,
    )
    return ratio
