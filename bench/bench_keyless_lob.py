"""A log table with a CLOB and no key, small and large, beside the statements that a logical standby runs.

Our figure is the whole of `replay`, from its start to durable rows, divided by the changes. The table has
our index throughout; building it is timed apart. The baseline runs LogMiner's unfolded statements, which find the row
by its other columns, on the same rows without our helpers.

The incident is a table that such inserts have filled, and changes so rare that each is committed alone. Beside it run
a table of short rows, which is quicker to scan, and a backlog, whose changes share commits and pages.
"""

import argparse
import itertools
import re
import statistics
import subprocess
import time
from collections.abc import Iterator

from databases import Databases, PostgresCluster, Redo, Step, databases_of, generate, load_existing_rows, run_loop
from harness import Context

OPERATIONS: dict[str, list[str]] = {
    "insert": [],
    "update": ["--update-percent", "100"],
    "delete": ["--delete-percent", "100"],
}
MESSAGES: dict[str, list[str]] = {"full": ["--lobs"], "short": []}  # Of the existing rows.
PACES: dict[str, list[str]] = {"one by one": ["--group-rows", "1"], "backlog": []}
BASELINE_CHANGES = 12
IN_ROW_CHARACTERS = 1982


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=["sqlite", "postgresql"], action="append", help="only this one")
    parser.add_argument("--messages", choices=MESSAGES, action="append", help="only these in the existing rows")
    parser.add_argument("--small", type=int, default=10_000, help="existing rows")
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--changes", type=int, default=8_000, help="of each kind, one a transaction")
    parser.add_argument("--runs", type=int, default=3)


def unfolded_statements(table: str) -> list[str]:
    return [
        f"INSERT INTO {table} VALUES ($1, $2, '')",
        f"UPDATE {table} SET message = $1 WHERE logged = $2 AND source = $3",
        f"SELECT message FROM {table} WHERE logged = $1 AND source = $2",
        f"UPDATE {table} SET message = substr(message, 1, $1) WHERE logged = $2 AND source = $3",
        f"DELETE FROM {table} WHERE logged = $1 AND source = $2",
    ]


def unfolded_steps(context: Context, redo: Redo) -> Iterator[Step]:
    for change in itertools.islice(redo.changes(context), BASELINE_CHANGES):
        image = change.get("after") or change["before"]
        row = [image["LOGGED"], image["SOURCE"]]
        if change["op"] == "insert":
            yield [0, *row]
        if change["op"] == "delete":
            yield [4, *row]
        elif len(message := image["MESSAGE"]) <= IN_ROW_CHARACTERS:
            yield [1, message, *row]
        else:
            yield from ([2, *row], [1, message, *row], [3, len(message), *row])
    yield []


def build_index(context: Context, databases: Databases, updates: Redo) -> float:
    """Learns the statement from a replay into a copy, and returns the seconds that it takes on the loaded table."""
    logs = [str(updates.folder / "archive"), "--dictionary", str(updates.folder / "dictionary.json")]
    command = [str(context.redomirror), "replay", *logs, "--target", databases.create("run", copy_of="loaded")]
    (statement,) = re.findall("CREATE INDEX .*", subprocess.run(command, capture_output=True, text=True).stderr)
    started = time.monotonic()
    databases.query("loaded", statement)
    return time.monotonic() - started


def our_seconds(context: Context, databases: Databases, redo: Redo, pace: str) -> float:
    url = databases.create("run", copy_of="loaded")
    databases.query("run", f"SELECT count(source) FROM {databases.table('APP', 'MESSAGE_LOG')}")  # Fills the cache.
    return redo.replay(context, "archive", url, PACES[pace]).wall_s


def baseline_costs(context: Context, databases: Databases, redos: dict[str, Redo]) -> dict[str, float]:
    url = databases.create("run", copy_of="loaded")
    subprocess.run([str(context.redomirror), "helpers", "--target", url, "--remove"], check=True, capture_output=True)
    statements = unfolded_statements(databases.table("APP", "MESSAGE_LOG"))
    return {
        operation: run_loop(context, url, statements, unfolded_steps(context, redo)) / BASELINE_CHANGES
        for operation, redo in redos.items()
    }


def postgres_floor(context: Context, databases: Databases, pace: str, changes: int) -> float:
    """Seconds a row that PostgreSQL takes to delete random rows by their address: no redo, no lookup."""
    url = databases.create("run", copy_of="loaded")
    table = databases.table("APP", "MESSAGE_LOG")
    addresses = databases.query("run", f"SELECT ctid FROM {table} ORDER BY random() LIMIT {changes}").splitlines()
    statement = (
        f"WITH gone AS (DELETE FROM {table} WHERE ctid = ANY($1::tid[]) RETURNING 1) "
        "SELECT FROM gone HAVING count(*) = cardinality($1::tid[])"
    )
    steps: list[Step] = []
    for group in [addresses] if pace == "backlog" else [[address] for address in addresses]:
        steps += [[0, "{" + ",".join(f'"{address}"' for address in group) + "}"], []]
    return run_loop(context, url, [statement], steps) / changes


def measure_size(
    context: Context, databases: Databases, messages: str, rows: int, options: argparse.Namespace
) -> tuple[dict[tuple[str, str], float], dict[str, float]]:
    """Our seconds for one change of each pace and kind, and the baseline's of each kind."""
    sizes = ["--existing-rows", str(rows), "--transactions", str(options.changes)]
    workload = ["--workload", "keyless-lob", *sizes, *MESSAGES[messages]]
    redos: dict[str, Redo] = {}
    for operation, flags in OPERATIONS.items():
        name = f"keyless-{messages}-{rows}-{options.changes}-{operation}"
        redos[operation] = generate(context, name, [*workload, *flags])
        if operation != "insert":  # The seed makes the existing rows the same for all three.
            for log in (redos[operation].folder / "setup").iterdir():
                log.unlink()
    load_existing_rows(context, databases, redos["insert"])
    baseline = baseline_costs(context, databases, redos)
    index_s = build_index(context, databases, redos["update"])
    print(f"{databases.name}, {rows:,} rows with {messages} messages: our index takes {index_s:.2f} s")
    ours: dict[tuple[str, str], float] = {}
    for pace, operation in itertools.product(PACES, OPERATIONS):
        runs = [our_seconds(context, databases, redos[operation], pace) for _ in range(options.runs)]
        cost = ours[pace, operation] = statistics.median(runs) / options.changes
        print(f"  {operation}, {pace}: ours {cost * 1e6:,.1f} us, unfolded {baseline[operation] * 1e6:,.0f} us")
    for pace in PACES if isinstance(databases, PostgresCluster) else []:
        runs = [postgres_floor(context, databases, pace, options.changes) for _ in range(options.runs)]
        print(f"  delete, {pace}: PostgreSQL alone, by address, {statistics.median(runs) * 1e6:,.1f} us")
    return ours, baseline


def run(context: Context, options: argparse.Namespace) -> None:
    for kind, messages in itertools.product(options.target or ["sqlite", "postgresql"], options.messages or MESSAGES):
        with databases_of(kind, context) as databases:
            small, _ = measure_size(context, databases, messages, options.small, options)
            large, baseline = measure_size(context, databases, messages, options.large, options)
        for pace, operation in large:
            case = f"{databases.name}, {messages} messages, {pace}: {operation}"
            growth = large[pace, operation] / small[pace, operation]
            lead = baseline[operation] / large[pace, operation]
            context.goal(f"{case} grows under 2 times", f"{growth:.2f} times", growth < 2)
            context.goal(f"{case} 1,000 times the baseline", f"{lead:,.0f} times", lead >= 1000)
