"""A mixed workload from redo to durable rows, beside SQLite fed from memory and PostgreSQL fed a row at a time.

Every run starts from a copy of the same table, and those that do all the work must end with the same rows.
"""

import argparse
import itertools
import statistics
from collections.abc import Callable, Iterator

from databases import (
    Databases,
    Redo,
    SqliteFiles,
    Step,
    generate,
    load_existing_rows,
    postgres,
    run_loop,
)
from harness import Context

ROWS_A_TRANSACTION = 10
ROWS_A_SQLITE_COMMIT = 50_000  # The loop's best case.
ROW_AT_A_TIME_ROWS = 30_000
INTEGER_COLUMNS = {"ID", "CUSTOMER", "QUANTITY"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=["sqlite", "postgresql"], action="append", help="only this one")
    parser.add_argument("--existing-rows", type=int, default=500_000)
    parser.add_argument("--changes", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)


def statements(table: str) -> list[str]:
    return [
        f"INSERT INTO {table} VALUES ({', '.join(f'${number}' for number in range(1, 11))})",
        f"UPDATE {table} SET price = $1, status = $2, changed = $3 WHERE id = $4",
        f"DELETE FROM {table} WHERE id = $1",
    ]


def steps(context: Context, redo: Redo, rows_a_commit: int, rows: int) -> Iterator[Step]:
    for done, change in enumerate(itertools.islice(redo.changes(context), rows), 1):
        image = change.get("after") or change["before"]
        row = {name: int(value) if name in INTEGER_COLUMNS else value for name, value in image.items()}
        if change["op"] == "insert":
            yield [0, *row.values()]
        elif change["op"] == "update":
            yield [1, row["PRICE"], row["STATUS"], row["CHANGED"], row["ID"]]
        else:
            yield [2, row["ID"]]
        if done % rows_a_commit == 0 or done == rows:
            yield []


def fingerprint(databases: Databases) -> str:
    sums = "count(*), sum(id), sum(customer), sum(id * length(CAST(price AS text))), max(status), max(changed)"
    return databases.query("run", f"SELECT {sums} FROM {databases.table('BENCH', 'MIXED')}")


class Race:
    def __init__(self, context: Context, databases: Databases, redo: Redo, options: argparse.Namespace) -> None:
        self.context = context
        self.databases = databases
        self.redo = redo
        self.changes: int = options.changes
        self.runs: int = options.runs
        self.statements = statements(databases.table("BENCH", "MIXED"))
        self.endings: set[str] = set()
        load_existing_rows(context, databases, redo)

    def fresh_copy(self) -> str:
        url = self.databases.create("run", copy_of="loaded")
        fingerprint(self.databases)  # Brings the table into the cache.
        return url

    def finished(self, seconds: float) -> float:
        self.endings.add(fingerprint(self.databases))
        return self.changes / seconds

    def ours(self) -> float:
        usage = self.redo.replay(self.context, "archive", self.fresh_copy())
        return self.finished(usage.wall_s)

    def loop(self, url: str, rows_a_commit: int, rows: int) -> float:
        return run_loop(self.context, url, self.statements, steps(self.context, self.redo, rows_a_commit, rows))

    def rates(self, runners: dict[str, Callable[[], float]]) -> list[float]:
        """The median rows a second of each runner. They take turns."""
        rounds = [[runner() for runner in runners.values()] for _ in range(self.runs)]
        for name, rates in zip(runners, zip(*rounds)):
            spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
            print(f"{self.databases.name}, {name}: {statistics.median(rates):,.0f} rows/s ({spread})")
        self.context.goal("all end with the same rows", f"{len(self.endings)} outcome", len(self.endings) == 1)
        return [statistics.median(rates) for rates in zip(*rounds)]


def race_sqlite(race: Race) -> None:
    def from_memory() -> float:
        return race.finished(race.loop(race.fresh_copy(), ROWS_A_SQLITE_COMMIT, race.changes))

    ours, loop = race.rates({"replay": race.ours, "loop from memory": from_memory})
    race.context.goal("SQLite: 80% of a loop fed from memory", f"{ours / loop:.0%}", ours >= 0.8 * loop)


def race_postgres(race: Race) -> None:
    def row_at_a_time() -> float:
        rows = min(race.changes, ROW_AT_A_TIME_ROWS)
        return rows / race.loop(race.fresh_copy(), ROWS_A_TRANSACTION, rows)

    ours, singly = race.rates({"replay": race.ours, "row at a time": row_at_a_time})
    race.context.goal("PostgreSQL: 15 times row at a time", f"{ours / singly:.1f} times", ours >= 15 * singly)


def run(context: Context, options: argparse.Namespace) -> None:
    sizes = ["--existing-rows", str(options.existing_rows), "--transactions", str(options.changes // ROWS_A_TRANSACTION)]
    redo = generate(context, f"mixed-{options.existing_rows}-{options.changes}", ["--workload", "mixed", *sizes])
    targets = options.target or ["sqlite", "postgresql"]
    if "sqlite" in targets:
        race_sqlite(Race(context, SqliteFiles(context.work), redo, options))
    if "postgresql" in targets:
        with postgres() as cluster:
            race_postgres(Race(context, cluster, redo, options))
