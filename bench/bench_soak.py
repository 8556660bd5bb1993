"""Kills the agent and the server with SIGKILL under live load, and compares the target with the source.

The load moves money between accounts, with key-less tables, LOBs and DDL. After every kill the balances on
the target must add up. Quotas and memory limits are small, so that kills also meet trimming and spilling.

With --connections the target is PostgreSQL, and some kills are aimed between the commits of the lanes. The
balances must then add up whenever the target is level.
"""

import argparse
import random
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

from databases import PostgresCluster, postgres
from deployment import Deployment, LiveSource, wait_until
from harness import Context, measure

TOTAL_BALANCE = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--rate", type=int, default=300, help="statements a second")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--connections", type=int, default=1, help="more than one apply to PostgreSQL")


class SqliteTarget:
    def __init__(self, pair: Deployment) -> None:
        self.pair = pair

    def transfers(self) -> object:
        return self.pair.query('SELECT count(*) FROM "BANK.TRANSFERS"')

    def balance(self) -> tuple[object, bool]:
        """Nothing before the first row; and whether the target is uneven."""
        return self.pair.query('SELECT sum(BALANCE) FROM "BANK.ACCOUNTS"'), False

    def equals_source(self) -> bool:
        return self.pair.equals_source()


class PostgresTarget(SqliteTarget):
    MARKS = "SELECT count(*) FROM redomirror.lanes WHERE table_list <> ''"

    def __init__(self, pair: Deployment, cluster: PostgresCluster) -> None:
        super().__init__(pair)
        self.cluster = cluster
        self.has_slow_lanes = False

    def has(self, table: str) -> bool:
        return self.cluster.query("soak", f"SELECT to_regclass('{table}')") != ""

    def transfers(self) -> object:
        return self.has("bank.transfers") and self.cluster.query("soak", "SELECT count(*) FROM bank.transfers")

    def balance(self) -> tuple[object, bool]:
        if not self.has("bank.accounts"):
            return None, False
        marks = self.MARKS if self.has("redomirror.lanes") else "0"
        total, uneven = self.cluster.query("soak", f"SELECT sum(balance), ({marks}) FROM bank.accounts").split("|")
        return float(total) if total else None, uneven != "0"

    def await_lanes(self) -> None:
        """Makes a backlog, and returns while only some lanes have committed it, if that can be seen."""
        self.pair.server.call("status")
        for command, rest_s in (("pause", 1.5), ("resume", 0.0)):
            measure([self.pair.context.redomirror, command, "--config", self.pair.folder / "server.toml"])
            time.sleep(rest_s)
        if not self.has("redomirror.lanes"):
            return
        if not self.has_slow_lanes:
            sleep = "table_list = '' OR pg_sleep(0.1 * lane)::text = ''"
            self.cluster.query("soak", f"ALTER TABLE redomirror.lanes ADD CHECK ({sleep}) NOT VALID")
            self.has_slow_lanes = True
        with suppress(TimeoutError):
            wait_until(lambda: self.cluster.query("soak", self.MARKS) != "0", 0.02, 2)

    def contents(self, database: str) -> dict[str, str]:
        tables = self.cluster.query(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'bank'").split()
        digest = "count(*), md5(string_agg(md5(t::text), '' ORDER BY md5(t::text)))"
        return {table: self.cluster.query(database, f"SELECT {digest} FROM bank.{table} t") for table in tables}

    def equals_source(self) -> bool:
        """The simulator compares only SQLite. So an undisturbed replay is compared there, and its twin here."""
        context, source = self.pair.context, self.pair.source
        for url in (f"sqlite:{self.pair.folder / 'mirror.db'}", self.cluster.create("undisturbed")):
            logs = [source / "archive", "--dictionary", source / "dictionary.json"]
            subprocess.run([context.redomirror, "replay", *map(str, logs), "--target", url], check=True)
        return self.pair.equals_source() and self.contents("soak") == self.contents("undisturbed") != {}


def let_live(target: SqliteTarget, choices: random.Random) -> None:
    """A third of the kills meet recovery, the rest flowing changes; a few wait until past a checkpoint."""
    if choices.random() > 1 / 3:
        before = target.transfers()
        wait_until(lambda: target.transfers() != before, 0.005, 120)
    time.sleep(choices.uniform(0, 2.0 if choices.random() < 0.08 else 0.05))


def run(context: Context, options: argparse.Namespace) -> None:
    choices = random.Random(options.seed)
    load = f"--workload bank --lobs --ddl-every 500 --rate {options.rate} --seed {options.seed} --switch-seconds 5"
    agent_lines = '[journal]\nquota = "4MB"'
    server_lines = f'journal_quota = "4MB"\ntransaction_memory = "64KB"\nconnections = {options.connections}'
    with ExitStack() as stack:
        cluster = stack.enter_context(postgres()) if options.connections > 1 else None
        url = cluster.create("soak") if cluster else "sqlite:mirror.db"
        source = stack.enter_context(LiveSource(context, context.work / "soak-source", *load.split()))
        pair = stack.enter_context(
            Deployment(context, context.work / "soak", source.folder, agent_lines, server_lines, online=True, target=url)
        )
        target = PostgresTarget(pair, cluster) if cluster else SqliteTarget(pair)
        pair.server.start()
        pair.agent.start()
        kills, unbalanced, uneven, states = 0, 0, 0, set()
        while kills < options.kills:
            let_live(target, choices)
            victims = choices.choice([[pair.agent], [pair.server], [pair.agent, pair.server]])[: options.kills - kills]
            if isinstance(target, PostgresTarget) and victims == [pair.server]:
                target.await_lanes()
            for victim in victims:
                victim.stop(signal.SIGKILL)
            balance, is_uneven = target.balance()
            unbalanced += not is_uneven and balance not in (None, TOTAL_BALANCE)
            uneven += is_uneven
            states.add(target.transfers())
            for victim in victims:
                victim.start()
                kills += 1
                if kills % 100 == 0:
                    print(f"{kills} kills", flush=True)
        summary = source.finish()
        pair.await_applied(summary["last_commit_scn"])
        context.goal("the balances add up after every kill", f"{unbalanced} wrong, in {len(states)} different states",
                     unbalanced == 0 and len(states) > 1)
        if cluster:
            context.goal("kills fall between the commits of lanes", f"{uneven} did", uneven > 0)
        context.goal("the target equals the source", f"{kills} kills, {summary['transactions']} transactions",
                     target.equals_source())
