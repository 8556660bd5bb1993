"""The parts of bench_scaling.py that run an agent and a server on many tables, or with many mirrors."""

import shutil
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from databases import PostgresCluster, postgres
from deployment import Deployment, generated, wait_until
from first_load import poll_interval, start_paused, time_baseline
from harness import Context

MOST_GROWTH = 1.25
MOST_MB = 128
TABLES_A_MIRROR = 20
# The checks of lengths are the last that a new table gets.
TABLES_WITH_LENGTHS = "SELECT count(DISTINCT conrelid) FROM pg_constraint WHERE contype = 'c' AND connamespace = to_regnamespace('bench')"
POLLED_OF_A_MIRROR = ("history", "verify.status", "verify.history", "restore.window", "drill.status", "ddl.replacements")


@dataclass
class Costs:
    seconds: dict[str, float] = field(default_factory=dict)  # For each row, table or mirror.
    peak_mb: dict[str, float] = field(default_factory=dict)


def source_of(context: Context, tables: int) -> tuple[Path, int]:
    """A transaction of about 30 changes for each table, which are spread over all of them; and the last SCN."""
    flags = f"--workload oltp --tables {tables} --transactions {max(tables, 200)} --log-mb 1 --readable --no-expected"
    folder, summary = generated(context, f"tables-{tables}", *flags.split())
    return folder, summary["last_commit_scn"]


def time_call(pair: Deployment, method: str, **params: object) -> float:
    def once() -> float:
        started = time.monotonic()
        pair.server.call(method, **params)
        return time.monotonic() - started

    return statistics.median(once() for _ in range(5))


def time_polling(pair: Deployment, count: int, unit: str, costs: Costs) -> None:
    costs.seconds[f"status, a {unit}"] = time_call(pair, "status") / count
    others = sum(time_call(pair, method, mirror="orders") for method in POLLED_OF_A_MIRROR)
    others += time_call(pair, "snapshot.list") + time_call(pair, "metrics")
    costs.seconds[f"the console's other calls, a {unit}"] = others / count


def measure_apply(context: Context, cluster: PostgresCluster, tables: int, costs: Costs) -> None:
    """Only the first log is there while the tables are made, which is not timed."""
    source, last_scn = source_of(context, tables)
    staged = context.work / "staged"
    shutil.rmtree(staged, ignore_errors=True)
    (staged / "archive").mkdir(parents=True)
    shutil.copy(source / "dictionary.json", staged)
    first, *rest = sorted((source / "archive").iterdir(), key=lambda log: (len(log.name), log.name))
    (staged / "archive" / first.name).hardlink_to(first)
    with Deployment(context, context.work / "pair", staged, target=cluster.create("ours")) as pair:
        start_paused(pair)
        pair.server.call("resume")
        wait_until(lambda: int(cluster.query("ours", TABLES_WITH_LENGTHS)) == tables, poll_interval(tables))
        pair.server.call("pause")
        for log in rest:
            (staged / "archive" / log.name).hardlink_to(log)
        wait_until(lambda: pair.agent.call("status")["captured"]["scn"] >= last_scn)
        started, rows_before = time.monotonic(), pair.mirror()["rows"]["total"]
        pair.server.call("resume")
        wait_until(lambda: pair.mirror()["applied"]["scn"] >= last_scn, poll_interval(tables))
        costs.seconds["apply, a row"] = (time.monotonic() - started) / (pair.mirror()["rows"]["total"] - rows_before)
        costs.peak_mb["the agent, in apply"] = pair.agent.peak_mb()
        costs.peak_mb["the server, in apply"] = pair.server.peak_mb()


def measure_baseline(context: Context, cluster: PostgresCluster, tables: int, costs: Costs) -> None:
    with Deployment(context, context.work / "pair", source_of(context, tables)[0], target=cluster.create("ours")) as pair:
        costs.seconds["baseline, a table"] = time_baseline(pair, cluster, tables) / tables
        costs.peak_mb["the server, in the baseline"] = pair.server.peak_mb()
        pair.server.call("verify.start", rate="0")
        wait_until(lambda: not pair.server.call("verify.history")["runs"][0]["running"], poll_interval(tables))
        run = pair.server.call("verify.history")["runs"][0]
        if run["state"] != "equal" or run["tables_done"] != tables:
            raise RuntimeError(f"the comparison ended as {run}")
        costs.seconds["verify, a table"] = (run["finished_ms"] - run["begun_ms"]) / 1000 / tables
        time_polling(pair, tables, "table", costs)
        costs.peak_mb["the server, up to verify and polling"] = pair.server.peak_mb()
        costs.peak_mb["the agent with the simulated source in it, in the baseline and verify"] = pair.agent.peak_mb()


def judge(context: Context, name: str, small: Costs, large: Costs) -> None:
    for what, after in large.seconds.items():
        before = small.seconds[what]
        figure = f"{before * 1e6:,.0f} to {after * 1e6:,.0f} µs ({after / before - 1:+.0%})"
        context.goal(f"ten times the {name}: {what}, within 25%", figure, after <= MOST_GROWTH * before)
    for what, after in large.peak_mb.items():
        context.goal(f"ten times the {name}: {what}, under {MOST_MB} MB", f"{small.peak_mb[what]:.0f} to {after:.0f} MB", after < MOST_MB)


def compare_tables(context: Context, most: int, parts: Sequence[str]) -> None:
    for part, measure in (("apply", measure_apply), ("baseline", measure_baseline)):
        if part not in parts:
            continue
        small, large = Costs(), Costs()
        with postgres() as cluster:
            measure(context, cluster, most // 10, small)
            measure(context, cluster, most, large)
        judge(context, "tables", small, large)


def mirror_costs(context: Context, count: int) -> Costs:
    source, summary = generated(context, "mirrors", *f"--workload oltp --tables {TABLES_A_MIRROR} --transactions 20 --no-expected".split())
    others = "".join(f"[[mirror]]\nname = 'm{at}'\nagent = 'orders'\nsecret_file = 'secret'\ntarget = 'sqlite:m{at}.db'\n" for at in range(1, count))
    costs = Costs()
    with Deployment(context, context.work / "pair", source, server_lines=others) as pair:
        pair.server.start()
        pair.agent.start()
        wait_until(lambda: all(mirror["applied"]["scn"] >= summary["last_commit_scn"] and mirror["state"] == "idle"
                               for mirror in pair.server.call("status")["mirrors"]), 0.5)
        time_polling(pair, count, "mirror", costs)
        costs.peak_mb["the server"] = pair.server.peak_mb()
    return costs


def compare_mirrors(context: Context, most: int) -> None:
    judge(context, "mirrors", mirror_costs(context, most // 10), mirror_costs(context, most))
