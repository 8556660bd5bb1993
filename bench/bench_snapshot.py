"""Loading a snapshot into PostgreSQL, beside binary COPY of the same rows from a file.

Both create the table, fill it and build its key in one transaction. The snapshot is taken by a real agent and server.
"""

import argparse
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from databases import PostgresCluster, postgres
from deployment import Service, generated, wait_until
from harness import Context, Usage, free_port, measure

RUNS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the larger table; the smaller has a tenth")


def take_snapshot(context: Context, rows: int) -> tuple[Path, str]:
    """Returns the server's configuration and the snapshot's name."""
    workload = f"--workload mixed --existing-rows {rows} --transactions 1 --readable --no-expected"
    source, _ = generated(context, f"snapshot-source-{rows}", *workload.split())
    folder = context.work / f"snapshot-{rows}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    url, address = (source / "source-url").read_text().strip(), f"127.0.0.1:{free_port()}"
    (folder / "secret").write_text("a secret of more than thirty-two characters\n")
    (folder / "agent.toml").write_text(
        f"name = 'bench'\n[source]\nurl = '{url}'\nschemas = ['BENCH']\ncapture = false\n"
        f"[link]\nserver = '{address}'\nsecret_file = 'secret'\n"
    )
    (folder / "server.toml").write_text(
        f"[link]\nlisten = '{address}'\n[[plan]]\nname = 'plan'\nagent = 'bench'\nsecret_file = 'secret'\n"
    )
    server, agent = Service(context.redomirror, "server", folder), Service(context.redomirror, "agent", folder)
    server.start()
    agent.start()
    try:
        wait_until(lambda: any(plan["last_snapshot"] or plan["problem"] for plan in server.call("snapshot.plans")["plans"]))
        plan = server.call("snapshot.plans")["plans"][0]
    finally:
        agent.stop()
        server.stop()
    if plan["problem"]:
        raise RuntimeError(plan["problem"])
    return folder / "server.toml", plan["last_snapshot"]


def load(context: Context, cluster: PostgresCluster, snapshot: tuple[Path, str]) -> Usage:
    config, name = snapshot
    url = cluster.create("ours")
    return measure([context.redomirror, "snapshot", "load", name, "--config", config, "--target", url])


def bare_copy(cluster: PostgresCluster, table: str, rows: Path) -> tuple[float, float]:
    """Seconds for COPY alone, and with the key."""
    cluster.query("ours", "DROP TABLE IF EXISTS bare; CHECKPOINT")
    psql = [str(cluster.programs / "psql"), "-Xq1", "-v", "ON_ERROR_STOP=1", cluster.url("ours")]
    key = cluster.query("ours", f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum = 1")
    commands = [f"CREATE TABLE bare (LIKE {table})", f"\\copy bare FROM '{rows}' (FORMAT binary)", "\\echo copied"]
    commands.append(f"ALTER TABLE bare ADD PRIMARY KEY ({key})")
    started = time.monotonic()
    with subprocess.Popen([*psql, *(word for command in commands for word in ("-c", command))], stdout=subprocess.PIPE) as copying:
        assert copying.stdout is not None
        copying.stdout.readline()
        copied = time.monotonic() - started
    if copying.returncode != 0:
        raise RuntimeError("COPY failed")
    return copied, time.monotonic() - started


def run(context: Context, arguments: argparse.Namespace) -> None:
    small, large = (take_snapshot(context, rows) for rows in (arguments.rows // 10, arguments.rows))
    rows_file = context.work / "snapshot-rows.copy"
    with postgres() as cluster:
        small_mb = load(context, cluster, small).peak_mb
        rounds = []
        for _ in range(RUNS):
            ours = load(context, cluster, large)
            table = cluster.query("ours", "SELECT 'bench.' || tablename FROM pg_tables WHERE schemaname = 'bench'")
            cluster.query("ours", f"\\copy {table} TO '{rows_file}' (FORMAT binary)")
            rounds.append((ours.wall_s, ours.peak_mb, *bare_copy(cluster, table, rows_file)))
        rows = int(cluster.query("ours", f"SELECT count(*) FROM {table}"))
    rows_file.unlink()
    seconds, large_mb, copy_alone, copy_with_key = (statistics.median(column) for column in zip(*rounds))
    print(f"{rows} rows: snapshot load {seconds:.2f} s; COPY {copy_alone:.2f} s, with the key {copy_with_key:.2f} s")
    context.goal("70% of binary COPY with the key", f"{copy_with_key / seconds:.0%}", copy_with_key >= 0.7 * seconds)
    context.goal("memory does not grow with the table", f"{small_mb:.0f} MB, then {large_mb:.0f} MB", large_mb < 1.25 * small_mb)
