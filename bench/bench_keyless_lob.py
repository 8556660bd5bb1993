"""Updates and deletes in a large log table with a CLOB and no key, beside a target that is given each row's address.

Our figure is the whole of `replay`, from its start to durable rows. The target's own is that of bare statements that
change the same rows of the same table by `ctid` or `rowid`, in as many commits. Our index is built beforehand.
"""

import argparse
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from databases import Databases, PostgresCluster, Redo, Step, databases_of, generate, load_existing_rows, run_loop
from deployment import following, wait_until
from harness import Context

OPERATIONS = ["update", "delete"]
PACES: dict[str, list[str]] = {"one by one": ["--group-rows", "1"], "backlog": []}
MOST_COST = 1.25
Change = tuple[int | str, str | None]  # A row's address on the target, and its new message unless it is deleted.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=["sqlite", "postgresql"], action="append", help="only this one")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the table")
    parser.add_argument("--full-messages", action="store_true", help="in those rows too; a million take 14 GB of memory")
    parser.add_argument("--changes", type=int, default=8_000, help="of each kind, one a transaction")
    parser.add_argument("--runs", type=int, default=3)


def log_table(databases: Databases) -> str:
    return databases.table("APP", "MESSAGE_LOG")


def build_index(context: Context, databases: Databases, redo: Redo) -> float:
    """Learns the statement from a replay into a copy, and returns the seconds that it takes on the loaded table."""
    logs = [str(redo.folder / "archive"), "--dictionary", str(redo.folder / "dictionary.json")]
    command = [str(context.redomirror), "replay", *logs, "--target", databases.create("run", copy_of="loaded")]
    (statement,) = re.findall("CREATE INDEX .*", subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    started = time.monotonic()
    databases.query("loaded", statement)
    return time.monotonic() - started


def planned_statements(context: Context, databases: Databases, redo: Redo) -> list[Any]:
    """Those by which a mirror finds rows, as its diagnosis lists them with the target's plans."""

    def statements() -> list[Any]:
        return [one for one in pair.mirror()["diagnosis"]["statements"] if one["plan"]]

    with following(context, redo, databases.create("run", copy_of="loaded")) as (pair, add_logs):
        add_logs()
        pair.await_applied(redo.last_commit_scn)
        wait_until(statements, deadline_s=20)
        return statements()


def addressed_changes(context: Context, databases: Databases, redo: Redo) -> list[Change]:
    """An update moves a row of PostgreSQL's, so the few rows that are changed twice get only their last change."""
    messages = {change["rowid"]: (change.get("after") or {}).get("MESSAGE") for change in redo.changes(context)}
    if isinstance(databases, PostgresCluster):
        found = databases.query("loaded", f"SELECT _rm_rowid, ctid FROM {log_table(databases)}")
    else:
        found = databases.query("loaded", 'SELECT _rm_rowid, target_rowid FROM "_redomirror_rowids:APP.MESSAGE_LOG"')
    addresses = dict(line.split("|") for line in found.splitlines())
    return [(int(at) if (at := addresses[rowid]).isdigit() else at, message) for rowid, message in messages.items()]


def in_table_order(change: Change) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(change[0]))]


def bare_script(databases: Databases, changes: list[Change], pace: str) -> tuple[str, Iterator[Step]]:
    """PostgreSQL gets a backlog in sets, as arrays, which is its quickest way."""
    table, deletes = log_table(databases), changes[0][1] is None
    is_postgres = isinstance(databases, PostgresCluster)
    if pace == "backlog":
        changes = sorted(changes, key=in_table_order)
    if pace == "backlog" and is_postgres:
        change = (
            f"DELETE FROM {table} WHERE ctid = ANY ($1::tid[])"
            if deletes
            else f"UPDATE {table} SET message = new FROM (SELECT unnest($1::tid[]), "
            "unnest(string_to_array($2, ','))) AS changes (address, new) WHERE ctid = address"
        )
        addresses = "{" + ",".join(f'"{address}"' for address, _ in changes) + "}"
        messages = [] if deletes else [",".join(str(message) for _, message in changes)]
        statement = f"WITH done AS ({change} RETURNING 1) SELECT FROM done HAVING count(*) = {len(changes)}"
        return statement, iter([[0, addresses, *messages], []])

    def steps() -> Iterator[Step]:
        for address, message in changes:
            yield [0, address] if message is None else [0, message, address]
            if pace == "one by one":
                yield []
        yield []

    column = "ctid" if is_postgres else "rowid"
    statement = f"DELETE FROM {table} WHERE {column} = $1" if deletes else f"UPDATE {table} SET message = $1 WHERE {column} = $2"
    return statement, steps()


def fresh_copy(databases: Databases) -> str:
    url = databases.create("run", copy_of="loaded")
    databases.query("run", f"SELECT count(source) FROM {log_table(databases)}")  # Fills the cache.
    return url


def compare(context: Context, databases: Databases, operation: str, redo: Redo, options: argparse.Namespace) -> None:
    statements = planned_statements(context, databases, redo)
    scans = [statement["text"] for statement in statements if statement["scans"]]
    context.goal(f"{databases.name}, {operation}: no statement scans", f"{len(scans)} of {len(statements)} {scans or ''}", not scans)
    changes = addressed_changes(context, databases, redo)
    for pace, flags in PACES.items():
        pairs = []
        for _ in range(options.runs):
            ours = redo.replay(context, "archive", fresh_copy(databases), flags).wall_s / options.changes
            statement, steps = bare_script(databases, changes, pace)
            pairs.append((ours, run_loop(context, fresh_copy(databases), [statement], steps) / len(changes)))
        ours_us, own_us = (1e6 * statistics.median(costs) for costs in zip(*pairs))
        ratio = statistics.median(ours / own for ours, own in pairs)
        context.goal(f"{databases.name}, {operation}, {pace}: within 25% of the target's own cost",
                     f"{ours_us:.0f} us against {own_us:.0f}, {ratio:.2f} times", ratio <= MOST_COST)


def run(context: Context, options: argparse.Namespace) -> None:
    flags = f"--workload keyless-lob --existing-rows {options.rows} --transactions {options.changes}".split()
    flags += ["--lobs"] if options.full_messages else []
    name = f"keyless-{options.rows}-{options.changes}-{'full' if options.full_messages else 'short'}"
    # The seed makes the existing rows the same for both.
    redos = {kind: generate(context, f"{name}-{kind}", [*flags, f"--{kind}-percent", "100"]) for kind in OPERATIONS}
    for kind in options.target or ["sqlite", "postgresql"]:
        with databases_of(kind, context) as databases:
            load_existing_rows(context, databases, redos["delete"])
            print(f"       {databases.name}: our index takes {build_index(context, databases, redos['delete']):.2f} s")
            for operation, redo in redos.items():
                compare(context, databases, operation, redo, options)
