"""The agent alone, from archives to its durable journal: beside the peer, and when most redo is not wanted.

Each program is pinned to one core. Also weighs the batches against the values that they carry.
"""

import argparse
import json
import os
import statistics
import subprocess
from decimal import Decimal
from functools import partial

from deployment import Deployment, wait_until
from harness import Context, Usage, measure
from peer import peer_changes
from race import SMALL_MB, Redo, add_race_arguments, judge, peer_usage, race, redo_of

ONE_CORE = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
SPEED_GOALS = {"oltp": 5.0, "wide": 5.0, "plain-lobs": 3.0, "gbk": 5.0}
LOOP_GOAL = 0.6
LOOP_REDO_TIMES = 3  # These runs are so quick that they need more redo.
WIRE_GOAL = 1.15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_race_arguments(parser)


def drain(context: Context, redo: Redo, settings: str = "", include: str = "") -> tuple[Usage, int]:
    """Also gives the size of the journal, whose batches are what the link sends."""
    redo.warm()
    with Deployment(context, context.work / "drain", redo.folder, settings, include=include) as pair:
        pair.agent.start(ONE_CORE)
        wait_until(lambda: pair.agent.call("status")["captured"]["scn"] >= redo.last_commit_scn, 0.01)
        usage = pair.agent.stop()  # Which waits until the journal is durable.
        return usage, sum(segment.stat().st_size for segment in (pair.folder / "agent-state" / "journal").iterdir())


def stored_size(kind: str, value: str, encoding: str) -> int:
    """The bytes that Oracle stores for a value, as the peer prints it."""
    if kind == "number":
        number = Decimal(value).normalize()
        sign, _, exponent = number.as_tuple()
        return 1 if number == 0 else 2 + sign + number.adjusted() // 2 - int(exponent) // 2
    if kind in ("date", "timestamp"):
        return 7 if int(value) % 10**9 == 0 else 11
    if kind in ("raw", "blob"):
        return len(value) // 2
    if kind in ("char", "varchar2", "clob"):
        return len(value.encode("utf-16-be" if kind == "clob" else encoding))
    raise ValueError(f"the size of a {kind} is not known here")


def size_of_values(redo: Redo, encoding: str) -> int:
    """By the peer's output. A value that an update leaves alone counts once."""
    return sum(
        stored_size(change["types"][name], value, encoding)
        for change in peer_changes(redo.peer_output)
        for name, value in change.get("before", {}).items() | change.get("after", {}).items()
        if value is not None
    )


def weigh_wire(context: Context, workload: str, redo: Redo) -> None:
    values = size_of_values(redo, "gbk" if workload == "gbk" else "utf-8")
    shares = {way: drain(context, redo, f'compression = "{way}"')[1] / values for way in ("none", "lz4", "zstd")}
    print(f"       wire, {workload}: the values are {values / 1e6 / redo.megabytes:.1%} of the redo;", end=" ")
    print(f"uncompressed batches are {shares.pop('none'):.1%} of them")
    for way, share in shares.items():
        context.goal(f"wire, {workload}, {way}: at most {WIRE_GOAL:.0%} of the values", f"{share:.1%}", share <= WIRE_GOAL)


def race_stepping_loop(context: Context, options: argparse.Namespace) -> None:
    small, large = (redo_of(context, "oltp", mb, "--unmirrored-percent", "95") for mb in (SMALL_MB, LOOP_REDO_TIMES * options.mb))
    program = context.built("stepping-loop")
    summary = json.loads(subprocess.check_output([context.redomirror, "dump", "--summary", large.archive]))
    if int(subprocess.check_output([program, *large.archive.iterdir()])) != sum(summary["vectors"].values()):
        raise RuntimeError("the stepping loop and 'dump --summary' count different vectors")

    def loop(redo: Redo) -> Usage:
        redo.warm()
        return measure([*ONE_CORE, program, *redo.archive.iterdir()])

    result = race(loop, lambda redo: drain(context, redo, include="BENCH.*")[0], small, large, 2 * options.pairs + 1)
    result.describe("95% not mirrored", "the loop")
    share = statistics.median(result.ratios())
    context.goal(f"95% not mirrored: {LOOP_GOAL:.0%} of the speed of the loop", f"{share:.0%}", share >= LOOP_GOAL)


def run(context: Context, options: argparse.Namespace) -> None:
    peer = partial(peer_usage, options.peer, prefix=ONE_CORE)
    for workload in options.workload:
        small, large = redo_of(context, workload, SMALL_MB), redo_of(context, workload, options.mb)
        result = race(peer, lambda redo: drain(context, redo)[0], small, large, options.pairs)
        large.peer_output.unlink()
        judge(context, f"agent, {workload}", result, SPEED_GOALS[workload])
        weigh_wire(context, workload, small)
    race_stepping_loop(context, options)
