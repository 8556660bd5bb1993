"""Time a row and peak memory at ten times the redo, the backlog, the tables or the mirrors."""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from deployment import Deployment, wait_until
from first_load import start_paused
from harness import Context, measure
from many_tables import MOST_MB, compare_mirrors, compare_tables
from race import Redo, redo_of

MOST_GROWTH = 1.2
MEMORY_SLACK_MB = 16
PARTS = ["redo", "backlog", "mine", "apply", "baseline", "mirrors"]


@dataclass
class Cost:
    seconds: float
    rows: int
    peak_mb: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mb", type=int, default=1000, help="million bytes of redo, at the larger size")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--tables", type=int, default=10_000, help="at the larger size")
    parser.add_argument("--mirrors", type=int, default=50, help="at the larger size")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)


def mining(context: Context, redo: Redo) -> Callable[[], Cost]:
    """Loading the dictionary is timed apart and left out: it is paid once, however many rows follow."""
    command = [str(context.redomirror), "mine", str(redo.archive), "--dictionary", str(redo.dictionary), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        rows = int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))
    no_logs = [*command[:2], str(redo.dictionary.with_name("absent")), *command[3:]]

    def cost() -> Cost:
        redo.warm()
        started = time.monotonic()
        subprocess.run(no_logs, stderr=subprocess.DEVNULL, check=False)
        loading_s = time.monotonic() - started
        usage = measure(command)
        return Cost(usage.wall_s - loading_s, rows, usage.peak_mb)

    return cost


def draining(context: Context, redo: Redo, until_scn: int) -> Callable[[], Cost]:
    """A paused mirror receives the whole backlog, and then applies it to SQLite.

    Both sizes are timed on the same first rows, since SQLite itself slows down as its table grows.
    """

    def cost() -> Cost:
        with Deployment(context, context.work / "backlog", redo.folder) as pair:
            start_paused(pair)
            wait_until(lambda: pair.server.call("status")["agents"][0]["received"]["scn"] >= redo.last_commit_scn)
            pair.server.call("resume")
            wait_until(lambda: pair.mirror()["rows"]["total"] > 0, 0.005)
            started, rows_before = time.monotonic(), pair.mirror()["rows"]["total"]
            wait_until(lambda: pair.mirror()["applied"]["scn"] >= until_scn, 0.02)
            seconds = time.monotonic() - started
            return Cost(seconds, pair.mirror()["rows"]["total"] - rows_before, pair.server.peak_mb())

    return cost


def compare_sizes(context: Context, name: str, pairs: int, small: Callable[[], Cost], large: Callable[[], Cost],
                  most_mb: int | None = None) -> None:
    """Without `most_mb`, memory has to stay flat."""
    runs = [(small(), large()) for _ in range(pairs)]
    before, after = (statistics.median(1e6 * cost.seconds / cost.rows for cost in costs) for costs in zip(*runs))
    figure = f"{before:.2f} to {after:.2f} µs ({after / before - 1:+.0%})"
    context.goal(f"ten times the {name}: time a row within 20%", figure, after <= MOST_GROWTH * before)
    before, after = (max(cost.peak_mb for cost in costs) for costs in zip(*runs))
    goal, most = (f"under {most_mb} MB", most_mb) if most_mb else ("flat", MOST_GROWTH * before + MEMORY_SLACK_MB)
    context.goal(f"ten times the {name}: memory {goal}", f"{before:.0f} to {after:.0f} MB", after <= most)


def run(context: Context, options: argparse.Namespace) -> None:
    if {"redo", "backlog"} & set(options.only):
        small, large = redo_of(context, "oltp", options.mb // 10), redo_of(context, "oltp", options.mb)
    if "redo" in options.only:
        compare_sizes(context, "redo", options.pairs, mining(context, small), mining(context, large))
    if "backlog" in options.only:
        short, long = (draining(context, redo, small.last_commit_scn) for redo in (small, large))
        compare_sizes(context, "backlog", options.pairs, short, long)
    if "mine" in options.only:
        few, many = (redo_of(context, "oltp", options.mb, "--tables", str(count)) for count in (options.tables // 10, options.tables))
        compare_sizes(context, "tables in mine", options.pairs, mining(context, few), mining(context, many), MOST_MB)
    compare_tables(context, options.tables, options.only)
    if "mirrors" in options.only:
        compare_mirrors(context, options.mirrors)
