"""From redo through a real agent and server to durable PostgreSQL rows, beside PostgreSQL's logical replication.

Both work off a backlog of the same transactions, each into a fresh copy of the same tables, and must end with the
publisher's rows. The mirror is timed from the moment at which the logs appear until it has committed the last row.
"""

import argparse
import statistics
import time
from contextlib import closing
from dataclasses import dataclass

from databases import PostgresCluster, Redo, generate, postgres
from deployment import following, wait_until
from harness import Context
from replication import Backlog

GOAL = 3.5
TABLES = "SELECT schemaname || '.' || relname FROM pg_stat_user_tables WHERE schemaname IN ('bench', 'retail') ORDER BY 1"


@dataclass
class Workload:
    changes_a_transaction: float
    indexes: list[str]  # The source's, beside its keys. The simulator's dictionary does not tell them.


WORKLOADS = {
    "mixed": Workload(10, []),
    "oltp": Workload(30, ["bench.orders (customer_id)"]),
    "retail": Workload(3.245, ["retail.products (title)", "retail.customers (name)", "retail.orders (customer_id, placed)",
                               "retail.orders (status)", "retail.order_lines (product_id)", "retail.payments (customer_id)"]),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workload", choices=WORKLOADS, action="append", help="only this one")
    parser.add_argument("--connections", type=int, help="of the mirror to its target")
    parser.add_argument("--existing-rows", type=int, default=500_000)
    parser.add_argument("--changes", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)


def fingerprint(cluster: PostgresCluster, database: str) -> str:
    """Of every value. Reading them also brings the tables into the cache."""
    tables = cluster.query(database, TABLES).split()
    sums = (f"SELECT '{table}', count(*), sum(hash_record_extended(whole, 0)) FROM {table} whole" for table in tables)
    return cluster.query(database, " UNION ALL ".join(sums) + " ORDER BY 1")


def time_mirror(context: Context, redo: Redo, url: str, connections: int | None) -> float:
    with following(context, redo, url, "" if connections is None else f"connections = {connections}") as (pair, add_logs):
        started = time.monotonic()
        add_logs()
        wait_until(lambda: pair.mirror()["applied"]["scn"] >= redo.last_commit_scn, interval_s=0.01)
        return time.monotonic() - started


def race(context: Context, name: str, target: PostgresCluster, publisher: PostgresCluster, options: argparse.Namespace) -> None:
    transactions = round(options.changes / WORKLOADS[name].changes_a_transaction)
    flags = f"--workload {name} --existing-rows {options.existing_rows} --transactions {transactions}"
    redo = generate(context, f"{name}-{options.existing_rows}-{options.changes}", flags.split())
    redo.replay(context, "setup", target.create("loaded"))
    for index in WORKLOADS[name].indexes:
        target.query("loaded", f"CREATE INDEX ON {index}")
    target.settle("loaded")
    seconds: dict[str, list[float]] = {"agent and server": [], "logical replication": []}
    endings = set()
    with closing(Backlog(context, redo, target, publisher)) as backlog:
        for _ in range(options.runs):
            for method, times in seconds.items():
                url = target.create("run", copy_of="loaded")
                fingerprint(target, "run")
                ours = method == "agent and server"
                times.append(time_mirror(context, redo, url, options.connections) if ours else backlog.drain("run"))
                endings.add(fingerprint(target, "run"))
    changes = sum(1 for _ in redo.changes(context))
    for method, times in seconds.items():
        spread = f"{changes / max(times):,.0f} to {changes / min(times):,.0f}"
        print(f"{name}, {method}: {changes / statistics.median(times):,.0f} rows/s ({spread})")
    context.goal(f"{name}: all end with the publisher's rows", f"{len(endings)} outcome", endings == {fingerprint(publisher, "source")})
    ratio = statistics.median(logical / mirror for mirror, logical in zip(*seconds.values()))
    context.goal(f"{name}: {GOAL} times logical replication", f"{ratio:.2f} times", ratio >= GOAL)


def run(context: Context, options: argparse.Namespace) -> None:
    # Without its retry interval, a subscription could wait five seconds to start. That is not timed.
    with postgres("wal_retrieve_retry_interval=200") as target, postgres("wal_level=logical", "fsync=off") as publisher:
        for name in options.workload or WORKLOADS:
            race(context, name, target, publisher, options)
