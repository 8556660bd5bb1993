"""What the benchmarks of a baseline share: a source that SQL can read, and the timing of a load into PostgreSQL."""

import time
from pathlib import Path

from databases import PostgresCluster
from deployment import Deployment, wait_until

INDEXES_A_TABLE = 2  # In the workload oltp: the key, and one more.


def source_url(source: Path) -> str:
    """With StepAPI the simulator's driver hands rows over as it finds them, instead of gathering a whole result."""
    return (source / "source-url").read_text().strip() + ";StepAPI=1"


def await_indexes(cluster: PostgresCluster, tables: int, each: int = INDEXES_A_TABLE) -> None:
    count = "SELECT count(*) FROM pg_class WHERE relkind = 'i' AND relnamespace = to_regnamespace('bench')"
    wait_until(lambda: int(cluster.query("ours", count)) == each * tables, poll_interval(tables))


def poll_interval(tables: int) -> float:
    """A status lists every table, and asking must take the same small share at any size."""
    return max(0.05, tables / 2000)


def start_paused(pair: Deployment) -> None:
    """Until the agent has its dictionary, and has sent the definitions."""
    pair.server.start()
    wait_until(lambda: "listening for agents" in pair.server.log.read_text())
    pair.server.call("pause")
    pair.agent.start()
    wait_until(lambda: pair.agent.call("status") and pair.server.call("status")["agents"][0]["received"]["scn"] > 0, 0.2)


def time_baseline(pair: Deployment, cluster: PostgresCluster, tables: int) -> float:
    """Seconds until every row is durable and indexed, and the mirror calls its baseline done."""
    pair.begin_with_baseline(source_url(pair.source))
    start_paused(pair)
    started = time.monotonic()
    pair.server.call("resume")
    wait_until(lambda: pair.mirror()["baseline"] == "done", poll_interval(tables))
    await_indexes(cluster, tables)
    return time.monotonic() - started
