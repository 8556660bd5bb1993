"""A baseline from the source to indexed rows in PostgreSQL, beside a bare array fetch piped into COPY.

Both read the simulator's ODBC driver, create the tables, and build the same indexes after the rows.
"""

import argparse
import os
import re
import statistics
import subprocess
from pathlib import Path
from unittest import mock

from bench_snapshot import take_snapshot
from databases import PostgresCluster, postgres
from deployment import Deployment, generated
from first_load import source_url, time_baseline
from harness import Context

TABLES = 4
ROWS_A_TRANSACTION = 9  # That remain, of the 30 changes of one in the workload oltp.
PARTS_A_TABLE = 4
SOURCE_BYTES_A_ROW = 170
TRACED_ROWS = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=1_000_000, help="roughly, in all tables")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=["speed", "calls"], default=["speed", "calls"])


def contents(cluster: PostgresCluster, database: str) -> list[str]:
    """Each table's count of rows and a sum of their hashes."""
    tables = cluster.query(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'bench' ORDER BY 1").split()
    return [cluster.query(database, f"SELECT count(*), sum(hashtext(t::text)) FROM bench.{table} t") for table in tables]


def time_ours(context: Context, cluster: PostgresCluster, source: Path, rows: int) -> float:
    """The parts are made small, so that each table has several, as one of real size has."""
    part_kb = max(1024, rows * SOURCE_BYTES_A_ROW // (TABLES * PARTS_A_TABLE * 1024))
    settings = f"[snapshots]\npart_size = '{part_kb}KB'"
    with Deployment(context, context.work / "pair", source, server_lines=settings, target=cluster.create("ours")) as pair:
        return time_baseline(pair, cluster, TABLES)


def time_bare(context: Context, cluster: PostgresCluster, source: Path) -> float:
    creations = cluster.query("ours", """
        SELECT format('CREATE TABLE %s (%s);', attrelid::regclass,
                      string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum))
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE relnamespace = 'bench'::regnamespace AND relkind = 'r' AND attnum > 0 GROUP BY attrelid""")
    indexes = cluster.query("ours", "SELECT indexdef || ';' FROM pg_indexes WHERE schemaname = 'bench'")
    command: list[str | Path] = [context.built("copy-loop"), source_url(source), source / "dictionary.json", cluster.create("bare")]
    return float(subprocess.check_output([*command, "CREATE SCHEMA bench;" + creations, indexes]))


def compare_speed(context: Context, options: argparse.Namespace) -> None:
    flags = f"--workload oltp --tables {TABLES} --transactions {options.rows // ROWS_A_TRANSACTION} --log-mb 4 --readable --no-expected"
    source, _ = generated(context, f"baseline-{options.rows}", *flags.split())
    with postgres() as cluster:
        pairs = [(time_ours(context, cluster, source, options.rows), time_bare(context, cluster, source)) for _ in range(options.pairs)]
        loaded = contents(cluster, "ours")
        if loaded != contents(cluster, "bare"):
            raise RuntimeError("the two loads gave different rows")
    ours, bare = (statistics.median(column) for column in zip(*pairs))
    print(f"       {sum(int(table.split('|')[0]) for table in loaded)} rows: the baseline {ours:.2f} s, the bare load {bare:.2f} s")
    shares = sorted(theirs / mine for mine, theirs in pairs)
    share = statistics.median(shares)
    context.goal("80% of the speed of a bare load", f"{share:.0%} ({shares[0]:.0%} to {shares[-1]:.0%})", share >= 0.8)


def driver_calls(context: Context, rows: int) -> int:
    """In unixODBC's own trace of an agent that reads one table into the store."""
    trace = context.work / "trace"
    trace.unlink(missing_ok=True)
    (context.work / "odbcinst.ini").write_text(f"[ODBC]\nTrace=Yes\nTraceFile={trace}\n")
    with mock.patch.dict(os.environ, ODBCSYSINI=str(context.work)):
        take_snapshot(context, rows)
    with trace.open(errors="replace") as lines:
        return sum(1 for line in lines if re.match(r"\s+Entry:", line))


def run(context: Context, options: argparse.Namespace) -> None:
    if "speed" in options.only:
        compare_speed(context, options)
    if "calls" in options.only:
        rows = min(options.rows, TRACED_ROWS)
        fixed = driver_calls(context, 1)  # For the dictionary, and for a part's own queries.
        calls = (driver_calls(context, rows + 1) - fixed) * 1000 / rows
        context.goal("under 10 driver calls for 1,000 rows", f"{calls:.1f}, after {fixed} for a table of one row", 0 < calls < 10)
