"""PostgreSQL's own logical replication, with a backlog of the same transactions as some redo holds."""

import itertools
import os
import subprocess
import time
from collections.abc import Iterator
from operator import itemgetter

from databases import PostgresCluster, Redo
from harness import Context

TRANSACTIONS_A_ROUND_TRIP = 100
BINARY_COLUMNS = "SELECT upper(attrelid::regclass || '.' || attname) FROM pg_attribute WHERE atttypid = 'bytea'::regtype"
KEYS = """SELECT upper(indrelid::regclass::text), string_agg(upper(attname), ' ') FROM pg_index
    JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) WHERE indisprimary GROUP BY 1"""


def statement(operation: str, table: str, assigned: list[str], key: list[str]) -> str:
    """Its parameters are the assigned columns, and then the key's."""
    marks = [f"${number}" for number in range(1, len(assigned) + len(key) + 1)]
    terms = [f"{column} = {mark}" for column, mark in zip([*assigned, *key], marks)]
    if operation == "insert":
        return f"INSERT INTO {table} ({', '.join(assigned)}) VALUES ({', '.join(marks)})"
    head = f"DELETE FROM {table}" if operation == "delete" else f"UPDATE {table} SET {', '.join(terms[: len(assigned)])}"
    return f"{head} WHERE {' AND '.join(terms[len(assigned):])}"


def literal(value: str | None) -> str:
    return "NULL" if value is None else "'" + value.replace("'", "''") + "'"


def script(context: Context, redo: Redo, keys: dict[str, list[str]], binary: set[str]) -> Iterator[str]:
    """For psql, which sends statements joined by a backslash and a semicolon in one round trip."""
    numbers: dict[tuple[str, ...], int] = {}
    transactions = itertools.groupby(redo.changes(context), itemgetter("xid"))
    for done, (_, changes) in enumerate(transactions, 1):
        yield "BEGIN\\;"
        for change in changes:
            table = f"{change['owner']}.{change['table']}"
            key = [] if change["op"] == "insert" else keys[table]
            after = {
                name: "\\x" + value if value and f"{table}.{name}" in binary else value
                for name, value in (change.get("after") or {}).items()
                if name not in key
            }
            form = (change["op"], table, *after)
            if form not in numbers:
                numbers[form] = len(numbers)
                yield f"PREPARE s{numbers[form]} AS {statement(change['op'], table, list(after), key)}\\;"
            values = [*after.values(), *(change["before"][name] for name in key)]
            yield f"EXECUTE s{numbers[form]}({','.join(map(literal, values))})\\;"
        yield "COMMIT;\n" if done % TRANSACTIONS_A_ROUND_TRIP == 0 else "COMMIT\\;"
    yield ";\n"


class Backlog:
    """Runs the redo's transactions on a copy of the subscriber's database "loaded", and leaves them waiting in a slot."""

    def __init__(self, context: Context, redo: Redo, subscriber: PostgresCluster, publisher: PostgresCluster) -> None:
        self.subscriber, self.publisher = subscriber, publisher
        url = publisher.create("source")
        dump = subprocess.check_output([subscriber.programs / "pg_dump", "-N", "redomirror", subscriber.url("loaded")])
        psql = [str(publisher.programs / "psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-o", os.devnull, url]
        subprocess.run(psql, input=dump, check=True)
        rows = (line.split("|") for line in publisher.query("source", KEYS).splitlines())
        keys = {table: columns.split() for table, columns in rows}
        binary = set(publisher.query("source", BINARY_COLUMNS).split())
        publisher.query("source", "CREATE TABLE done (n integer); CREATE PUBLICATION everything FOR ALL TABLES")
        publisher.query("source", "CHECKPOINT")
        publisher.query("source", "SELECT pg_create_logical_replication_slot('backlog', 'pgoutput')")
        publisher.query("source", "INSERT INTO done VALUES (0)")
        subprocess.run(psql, input="".join(script(context, redo, keys, binary)).encode(), check=True)
        publisher.query("source", "INSERT INTO done VALUES (1)")

    def drain(self, database: str) -> float:
        """Seconds from the first row that this database of the subscriber applies to the last."""
        self.publisher.query("source", "SELECT pg_copy_logical_replication_slot('backlog', 'drain')")
        self.subscriber.query(database, "CREATE TABLE done (n integer, at timestamptz DEFAULT clock_timestamp())")
        source = f"CONNECTION '{self.publisher.url('source')}' PUBLICATION everything"
        self.subscriber.query(database, f"CREATE SUBSCRIPTION drain {source} WITH (create_slot = false, copy_data = false)")
        while self.subscriber.query(database, "SELECT count(*) FROM done") != "2":
            time.sleep(0.5)
        seconds = self.subscriber.query(database, "SELECT extract(epoch FROM max(at) - min(at)) FROM done")
        self.subscriber.query(database, "DROP SUBSCRIPTION drain")
        self.subscriber.query(database, "DROP TABLE done")
        return float(seconds)

    def close(self) -> None:
        self.publisher.query("source", "SELECT pg_drop_replication_slot('backlog')")
