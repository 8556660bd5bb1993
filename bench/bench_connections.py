"""Several connections against one, on a PostgreSQL that waits for each row, as one with cold disks does.

The wait is a sleep in a CHECK of the table, so every insert and update has it, and it takes no CPU.
"""

import argparse
import statistics

from bench_apply import ROWS_A_TRANSACTION, fingerprint
from databases import generate, load_existing_rows, postgres
from harness import Context

GOAL_A_CONNECTION = 0.8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--connections", type=int, default=4)
    parser.add_argument("--delay-ms", type=float, default=1.0, help="for each row")
    parser.add_argument("--existing-rows", type=int, default=20_000)
    parser.add_argument("--changes", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=2)


def run(context: Context, options: argparse.Namespace) -> None:
    sizes = ["--existing-rows", str(options.existing_rows), "--transactions", str(options.changes // ROWS_A_TRANSACTION)]
    redo = generate(context, f"mixed-{options.existing_rows}-{options.changes}", ["--workload", "mixed", *sizes])
    with postgres() as cluster:
        load_existing_rows(context, cluster, redo)
        sleep = f"pg_sleep({options.delay_ms / 1000})::text = ''"
        cluster.query("loaded", f"ALTER TABLE {cluster.table('BENCH', 'MIXED')} ADD CHECK ({sleep}) NOT VALID")
        endings = set()

        def rate(connections: int) -> float:
            url = cluster.create("run", copy_of="loaded")
            usage = redo.replay(context, "archive", url, ["--connections", str(connections)])
            endings.add(fingerprint(cluster))
            return float(options.changes / usage.wall_s)

        rounds = [(rate(1), rate(options.connections)) for _ in range(options.runs)]
    one, several = (statistics.median(rates) for rates in zip(*rounds))
    print(f"one connection: {one:,.0f} rows/s; {options.connections} connections: {several:,.0f} rows/s")
    context.goal("all end with the same rows", f"{len(endings)} outcome", len(endings) == 1)
    goal = GOAL_A_CONNECTION * options.connections
    context.goal(f"{options.connections} connections: {goal:.1f} times one", f"{several / one:.2f} times",
                 several >= goal * one)
