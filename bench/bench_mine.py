"""`redomirror mine --format json` beside OpenLogReplicator, on the same simulated redo.

Both write full row images to a file. Runs are paired, since the speed of a machine drifts. The outputs must
hold equally many changes, and those of a small run are compared change by change.
"""

import argparse
import subprocess
from functools import partial
from pathlib import Path

from harness import Context, Usage, measure
from peer import compare, our_changes, peer_changes
from race import SMALL_MB, Redo, add_race_arguments, judge, peer_usage, race, redo_of

SPEED_GOAL = 6.0
MEMORY_GOAL_MB = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_race_arguments(parser)


def mined(redo: Redo) -> Path:
    return redo.folder / "mined.json"


def mine(context: Context, redo: Redo) -> Usage:
    mined(redo).unlink(missing_ok=True)
    redo.warm()
    unfolded_json = ["--format", "json", "--lob-steps"]  # The peer does not fold a LOB into its insert.
    return measure([context.redomirror, "mine", redo.archive, "--dictionary", redo.dictionary, *unfolded_json], mined(redo))


def occurrences(file: Path, *texts: str) -> int:
    patterns = [word for text in texts for word in ("-e", text)]
    with subprocess.Popen(["grep", "-aoF", *patterns, file], stdout=subprocess.PIPE, env={"LC_ALL": "C"}) as found:
        return int(subprocess.check_output(["wc", "-l"], stdin=found.stdout))


def difference_in_changes(small: Redo, large: Redo) -> str | None:
    theirs = occurrences(large.peer_output, '"op":"c"', '"op":"u"', '"op":"d"')
    ours = occurrences(mined(large), '{"op":"insert"', '{"op":"update"', '{"op":"delete"')
    if ours != theirs or ours == 0:
        return f"{ours} changes, where the peer has {theirs}"
    return compare(peer_changes(small.peer_output), our_changes(mined(small)), against_peer=True)[1]


def run(context: Context, options: argparse.Namespace) -> None:
    for workload in options.workload:
        name = f"mine, {workload}"
        small, large = redo_of(context, workload, SMALL_MB), redo_of(context, workload, options.mb)
        result = race(partial(peer_usage, options.peer), partial(mine, context), small, large, options.pairs)
        judge(context, name, result, SPEED_GOAL)
        peak_mb = max(ours.peak_mb for _, ours in result.pairs)
        context.goal(f"{name}: under {MEMORY_GOAL_MB} MB", f"{peak_mb:.0f} MB", peak_mb < MEMORY_GOAL_MB)
        difference = difference_in_changes(small, large)
        context.goal(f"{name}: the peer's changes", difference or "the same", difference is None)
        mined(large).unlink()
        large.peer_output.unlink()
