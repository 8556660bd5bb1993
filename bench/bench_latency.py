"""From a commit in the online log to its row in the target, with both checkpoints durable; then an idle agent's CPU."""

import argparse
import os
import signal
import sqlite3
import statistics
import subprocess
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from databases import postgres
from deployment import Deployment, LiveSource, wait_until
from harness import Context
from peer import FollowingPeer

POLL_S = 0.001
SHORTEST_PAUSE_S = 0.006
IDLE_S = 10
Position = Callable[[], int]  # The newest commit SCN that a reader can see.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=["postgresql", "sqlite"], default="postgresql")
    parser.add_argument("--rate", type=int, default=1000, help="transactions a second")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--peer", type=Path, help="also time OpenLogReplicator 1.9, to its file")


def fsync_ms(folder: Path) -> float:
    times = []
    with (folder / "fsync-probe").open("wb", buffering=0) as file:
        for _ in range(200):
            file.write(bytes(1024))
            started = time.monotonic()
            os.fdatasync(file.fileno())
            times.append(1000 * (time.monotonic() - started))
    return statistics.median(times)


@contextmanager
def sqlite_target(folder: Path) -> Iterator[tuple[str, Position]]:
    def position() -> int:
        if not readers:
            readers.append(sqlite3.connect(f"file:{folder / 'mirror.db'}?mode=ro", uri=True))
        return int(readers[0].execute("SELECT scn FROM _redomirror_position").fetchall()[0][0])

    readers: list[sqlite3.Connection] = []
    yield "sqlite:mirror.db", position
    readers[0].close()


@contextmanager
def postgres_target() -> Iterator[tuple[str, Position]]:
    def position() -> int:
        assert psql.stdin is not None and psql.stdout is not None
        psql.stdin.write(b"SELECT scn FROM redomirror.position;\n")
        return int(psql.stdout.readline())

    with postgres() as cluster:
        url = cluster.create("mirror")
        command = [str(cluster.programs / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as psql:
            yield url, position


def watch(position: Position, seconds: int) -> list[tuple[int, float]]:
    """Each position that was seen, with the time at which it first was."""
    seen: list[tuple[int, float]] = []
    end = time.time() + seconds
    while time.time() < end:
        scn = position()
        if not seen or scn != seen[-1][0]:
            seen.append((scn, time.time()))
        time.sleep(POLL_S)
    return seen


def machine_pauses(seconds: int) -> list[tuple[float, float]]:
    """When a process that only sleeps did not run. A host that rations its processors stops all of a guest's at once."""
    pauses = []
    began = last = time.time()
    while last < began + seconds:
        time.sleep(POLL_S)
        now = time.time()
        if now - last > SHORTEST_PAUSE_S:
            pauses.append((last, now))
        last = now
    return pauses


def median_and_p99_ms(commits: Path, seen: list[tuple[int, float]], pauses: Sequence[tuple[float, float]] = ()) -> tuple[float, float]:
    """Of the commits that met none of the pauses on their way."""
    latencies = []
    for line in commits.read_text().splitlines():
        scn, microseconds = map(int, line.split())
        if microseconds / 1e6 > seen[0][1] and scn <= seen[-1][0]:
            committed, visible = microseconds / 1e6, seen[bisect_left(seen, (scn, 0.0))][1]
            if not any(start < visible and committed < end for start, end in pauses):
                latencies.append(1000 * (visible - committed))
    return statistics.median(latencies), statistics.quantiles(latencies, n=100)[-1]


def live_source(context: Context, options: argparse.Namespace, log_mb: int) -> LiveSource:
    load = f"--workload oltp --statements 1 --rate {options.rate} --log-mb {log_mb} --no-expected".split()
    return LiveSource(context, context.work / "latency-source", *load)


def idle_percent(source: LiveSource, pair: Deployment) -> float:
    source.process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    busy_s = pair.agent.cpu_s()
    time.sleep(IDLE_S)
    percent = 100 * (pair.agent.cpu_s() - busy_s) / IDLE_S
    source.process.send_signal(signal.SIGCONT)
    return percent


def time_mirror(context: Context, options: argparse.Namespace) -> None:
    folder = context.work / "latency"
    with (
        postgres_target() if options.target == "postgresql" else sqlite_target(folder) as (url, position),
        live_source(context, options, log_mb=16) as source,
        Deployment(context, folder, source.folder, online=True, target=url) as pair,
    ):
        pair.server.start()
        pair.agent.start()
        wait_until(lambda: pair.mirror()["rows"]["total"] > 2 * options.rate)
        with ProcessPoolExecutor(1) as sleeper:
            watching = sleeper.submit(machine_pauses, options.seconds)
            seen = watch(position, options.seconds)
            pauses = watching.result()
        idle = idle_percent(source, pair)
        source.finish()
    median, p99 = median_and_p99_ms(source.commits, seen)
    context.goal(f"latency to {options.target}: median under 4 ms", f"{median:.1f} ms", median < 4)
    context.goal(f"latency to {options.target}: p99 under 12 ms", f"{p99:.1f} ms", p99 < 12)
    paused_percent = 100 * sum(end - start for start, end in pauses) / options.seconds
    print(f"       a sleeping process was kept waiting {len(pauses)} times, for {paused_percent:.1f}% of the time; "
          f"the other commits have a p99 of {median_and_p99_ms(source.commits, seen, pauses)[1]:.1f} ms")
    context.goal("an idle agent under 1% of a core", f"{idle:.2f}%", idle < 1)


def time_peer(context: Context, options: argparse.Namespace) -> None:
    """In one online log, so that no log switch counts against it."""
    with live_source(context, options, log_mb=128) as source, closing(FollowingPeer(options.peer, source.folder)) as peer:
        wait_until(lambda: peer.position() > 0, deadline_s=20)
        time.sleep(2)
        seen = watch(peer.position, options.seconds)
        source.finish()
    median, p99 = median_and_p99_ms(source.commits, seen)
    print(f"       the peer, to a file that it does not sync: median {median:.1f} ms, p99 {p99:.1f} ms")


def run(context: Context, options: argparse.Namespace) -> None:
    time_mirror(context, options)
    print(f"       one fsync takes {fsync_ms(context.work):.2f} ms here")
    if options.peer:
        time_peer(context, options)
