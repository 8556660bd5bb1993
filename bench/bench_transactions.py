"""Peak memory of agent and server for one huge transaction, and for many open ones.

Both go from archives to SQLite, with the default settings.
"""

import argparse
import time
from collections.abc import Callable

from deployment import Deployment, generated
from harness import Context

MOST_MB_HUGE = 128
MOST_MB_OPEN = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=10_000_000, help="in the huge transaction, a multiple of 100; 0 leaves it out")
    parser.add_argument("--open", type=int, default=10_000, help="transactions open at once; 0 leaves them out")


def mirror(context: Context, what: str, name: str, arguments: str, least_open: int, most_mb: int,
           is_right: Callable[[Deployment], bool]) -> None:
    source, summary = generated(context, name, *arguments.split(), "--log-mb", "256")
    with Deployment(context, context.work / "transactions", source) as pair:
        started = time.monotonic()
        pair.server.start()
        pair.agent.start()
        most_open = 0
        while most_open < least_open and (status := pair.mirror())["applied"]["scn"] < summary["last_commit_scn"]:
            most_open = max(most_open, status["open_transactions"])
            time.sleep(0.01)
        pair.await_applied(summary["last_commit_scn"])
        seconds, rows = time.monotonic() - started, pair.mirror()["rows"]["total"]
        agent_mb, server_mb = pair.agent.peak_mb(), pair.server.peak_mb()
        print(f"{what}: {summary['redo_bytes'] / 1e6:.0f} MB of redo, {rows} changes applied in {seconds:.1f} s")
        context.goal(f"{what}, under {most_mb} MB", f"agent {agent_mb:.0f} MB, server {server_mb:.0f} MB",
                     max(agent_mb, server_mb) < most_mb and most_open >= least_open)
        context.goal(f"{what}, the target has the source's rows", f"{summary['transactions']} commits", is_right(pair))


def run(context: Context, options: argparse.Namespace) -> None:
    if options.open:
        # A connection is now and then between two transactions, so it takes a few more of them.
        connections = options.open * 11 // 10
        arguments = f"--workload many-open --connections {connections} --statements 10 --transactions {connections}"
        mirror(context, f"{options.open} open transactions", f"open-{options.open}", arguments, options.open,
               MOST_MB_OPEN, Deployment.equals_source)
    if options.rows:
        arguments = f"--workload bulk --statements {options.rows // 100} --transactions 1 --no-expected"
        complete = f'SELECT count(*) = {options.rows} AND max(ID + 0) = {options.rows} FROM "BENCH.READINGS"'
        mirror(context, f"a transaction of {options.rows} rows", f"bulk-{options.rows}", arguments, 1,
               MOST_MB_HUGE, lambda pair: bool(pair.query(complete)))
