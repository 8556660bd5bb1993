"""What the apply benchmarks share: redo that starts from existing rows, and databases to apply it to."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness import Context, Usage, free_port, measure

NOBODY = 65534
Step = Sequence[int | str]  # A statement's number and its parameters; empty for a commit.


@dataclass
class Redo:
    """The logs of the existing rows lie in setup/, and those of the work in archive/."""

    folder: Path

    @property
    def last_commit_scn(self) -> int:
        return int(json.loads((self.folder / "summary.json").read_text())["last_commit_scn"])

    def logs(self, part: str) -> list[Path]:
        return sorted((self.folder / part).iterdir(), key=lambda log: [int(n) for n in re.findall(r"\d+", log.name)])

    def replay(self, context: Context, logs: str, url: str, flags: Sequence[str] = ()) -> Usage:
        source: list[str | Path] = [self.folder / logs, "--dictionary", self.folder / "dictionary.json"]
        return measure([context.redomirror, "replay", *source, "--target", url, *flags])

    def changes(self, context: Context) -> Iterator[dict[str, Any]]:
        mined = self.folder / "changes.jsonl"
        if not mined.exists():
            logs: list[str | Path] = [self.folder / "archive", "--dictionary", self.folder / "dictionary.json"]
            measure([context.redomirror, "mine", *logs, "--format", "json"], output=mined)
        with mined.open() as lines:
            yield from map(json.loads, lines)


def generate(context: Context, name: str, flags: Sequence[str]) -> Redo:
    folder = context.work / name
    if not (folder / "summary.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        command = [str(context.simulator), "generate", str(folder), "--no-expected", "--log-mb", "64", *flags]
        summary = json.loads(subprocess.check_output(command))
        (folder / "setup").mkdir()
        for log in Redo(folder).logs("archive")[: summary["setup_logs"]]:
            log.rename(folder / "setup" / log.name)
        (folder / "summary.json").write_text(json.dumps(summary))
    return Redo(folder)


def make_durable(path: Path) -> None:
    """So that writing it out does not fall into the run that follows."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def run_loop(context: Context, url: str, statements: Sequence[str], steps: Iterable[Step]) -> float:
    """Seconds that bench/statement_loop.cpp takes. Parameters are marked $1, $2..., first used in that order."""
    program = context.built("statement-loop")
    script = context.work / "script.txt"
    with script.open("w") as out:
        out.writelines(f"P\t{statement}\n" for statement in statements)
        for step in steps:
            parameters = "".join(f"\ti{value}" if isinstance(value, int) else f"\tt{value}" for value in step[1:])
            out.write(f"{step[0]}{parameters}\n" if step else "C\n")
    make_durable(script)
    return float(subprocess.check_output([str(program), "run", str(script), url]))


class Databases(Protocol):
    """Databases of one kind, by name."""

    name: str

    def table(self, owner: str, name: str) -> str: ...

    def url(self, database: str) -> str: ...

    def create(self, database: str, copy_of: str | None = None) -> str:
        """Replaces any of that name, leaves nothing still to be written, and returns its URL."""

    def query(self, database: str, sql: str) -> str: ...

    def settle(self, database: str) -> None:
        """Does the housekeeping that follows a load."""


class SqliteFiles:
    name = "SQLite"

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def table(self, owner: str, name: str) -> str:
        return f'"{owner}.{name}"'

    def url(self, database: str) -> str:
        return f"sqlite:{self.folder / database}.db"

    def create(self, database: str, copy_of: str | None = None) -> str:
        for stale in self.folder.glob(f"{database}.db*"):
            stale.unlink()
        if copy_of:
            shutil.copyfile(self.folder / f"{copy_of}.db", self.folder / f"{database}.db")
            make_durable(self.folder / f"{database}.db")
        return self.url(database)

    def query(self, database: str, sql: str) -> str:
        with closing(sqlite3.connect(self.folder / f"{database}.db", isolation_level=None)) as connection:
            return "\n".join("|".join(map(str, row)) for row in connection.execute(sql))

    def settle(self, database: str) -> None:
        self.query(database, "PRAGMA wal_checkpoint(TRUNCATE)")


class PostgresCluster:
    """A server on loopback, durable, with room for the tables in its buffers."""

    name = "PostgreSQL"

    def __init__(self, folder: Path, settings: Sequence[str]) -> None:
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.port = free_port()
        user = NOBODY if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if user:
            os.chown(folder, user, user)
        initdb = [str(self.programs / "initdb"), *"-D data -U postgres -A trust -E UTF8 --locale=C --no-sync".split()]
        subprocess.run(initdb, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
        fixed = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "shared_buffers=1GB", "max_wal_size=8GB"]
        command = [str(self.programs / "postgres"), "-D", "data", "-p", str(self.port)]
        command += [f"--{setting}" for setting in [*fixed, *settings]]
        with (folder / "log").open("w") as log:
            self.server = subprocess.Popen(command, cwd=folder, user=user, stderr=log)
        while "ready to accept connections" not in (folder / "log").read_text():
            if self.server.poll() is not None:
                raise RuntimeError((folder / "log").read_text())
            time.sleep(0.05)

    def table(self, owner: str, name: str) -> str:
        return f"{owner}.{name}"

    def url(self, database: str) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def create(self, database: str, copy_of: str | None = None) -> str:
        self.query("postgres", f"DROP DATABASE IF EXISTS {database}")
        self.query("postgres", f"CREATE DATABASE {database} TEMPLATE {copy_of or 'template0'} STRATEGY file_copy")
        return self.url(database)

    def query(self, database: str, sql: str) -> str:
        psql = [str(self.programs / "psql"), "-XAtq", self.url(database), "-c", "SET client_min_messages = error"]
        return subprocess.check_output([*psql, "-c", sql], text=True).strip()

    def settle(self, database: str) -> None:
        self.query(database, "VACUUM ANALYZE")


@contextmanager
def postgres(*settings: str) -> Iterator[PostgresCluster]:
    with tempfile.TemporaryDirectory(prefix="redomirror-postgres-") as folder:
        cluster = PostgresCluster(Path(folder), settings)
        try:
            yield cluster
        finally:
            cluster.server.send_signal(signal.SIGQUIT)
            cluster.server.wait()


@contextmanager
def databases_of(kind: str, context: Context) -> Iterator[Databases]:
    if kind == "sqlite":
        yield SqliteFiles(context.work)
    else:
        with postgres() as cluster:
            yield cluster


def load_existing_rows(context: Context, databases: Databases, redo: Redo) -> None:
    """Into the database named "loaded"."""
    redo.replay(context, "setup", databases.create("loaded"))
    databases.settle("loaded")
