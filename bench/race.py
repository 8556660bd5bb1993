"""What the paired runs against OpenLogReplicator share: the redo, the peer's run, and the verdict."""

import argparse
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from deployment import generated
from harness import Context, Usage
from peer import run_peer

WORKLOADS = ["oltp", "wide", "plain-lobs", "gbk"]
PEER_TIMEOUT_S_PER_MB = 0.2
SMALL_MB = 4


@dataclass
class Redo:
    folder: Path
    megabytes: float
    last_commit_scn: int

    @property
    def archive(self) -> Path:
        return self.folder / "archive"

    @property
    def dictionary(self) -> Path:
        return self.folder / "dictionary.json"

    @property
    def peer_output(self) -> Path:
        return self.folder / "peer" / "peer.json"

    def warm(self) -> None:
        """Before every run: finishes the last one's writes, and brings the redo into the page cache."""
        os.sync()
        for log in self.archive.iterdir():
            with log.open("rb") as file:
                while file.read(1 << 20):  # Small reads, since a child's peak memory starts at this process's.
                    pass


def add_race_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, required=True, help="the OpenLogReplicator 1.9 program")
    parser.add_argument("--mb", type=int, default=300, help="million bytes of redo")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=WORKLOADS)


def redo_of(context: Context, workload: str, megabytes: int, *flags: str) -> Redo:
    arguments = ["--workload", workload, "--mb", str(megabytes), "--log-mb", "256", "--no-expected", *flags]
    folder, summary = generated(context, "-".join([workload, str(megabytes), *flags]), *arguments)
    return Redo(folder, summary["redo_bytes"] / 1e6, summary["last_commit_scn"])


def peer_usage(peer: Path, redo: Redo, prefix: Sequence[str] = ()) -> Usage:
    redo.warm()
    done = run_peer(peer, redo.folder, False, 30 + redo.megabytes * PEER_TIMEOUT_S_PER_MB, prefix)
    if done.complaints:
        raise RuntimeError(done.complaints[0])
    return done.usage


@dataclass
class Race:
    """The runs of a rival and ours in pairs, each without what its program takes to start and stop."""

    megabytes: float
    pairs: list[tuple[Usage, Usage]]

    def describe(self, name: str, rival: str) -> None:
        for who, runs in zip((rival, "ours"), zip(*self.pairs)):
            speed = self.megabytes / statistics.median(run.wall_s for run in runs)
            cpu_per_gb = statistics.median(run.cpu_s for run in runs) * 1000 / self.megabytes
            peak_mb = max(run.peak_mb for run in runs)
            print(f"       {name}, {who}: {speed:.0f} MB/s, {cpu_per_gb:.2f} CPU s per GB, {peak_mb:.0f} MB peak")

    def ratios(self) -> list[float]:
        """Our speed over the rival's, rising."""
        return sorted(theirs.wall_s / ours.wall_s for theirs, ours in self.pairs)


Runner = Callable[[Redo], Usage]


def race(rival: Runner, ours: Runner, small: Redo, large: Redo, pairs: int) -> Race:
    """Each program's quickest run on the small redo is taken off its runs on the large one."""

    def without_start(run: Runner) -> Callable[[], Usage]:
        start = min((run(small) for _ in range(3)), key=lambda usage: usage.wall_s)

        def measured() -> Usage:
            whole = run(large)
            if whole.wall_s < 1.5 * start.wall_s:
                raise RuntimeError(f"a run of {whole.wall_s:.2f} s is mostly its start: raise --mb")
            return Usage(whole.wall_s - start.wall_s, whole.cpu_s - start.cpu_s, whole.peak_mb)

        return measured

    first, second = without_start(rival), without_start(ours)
    return Race(large.megabytes - small.megabytes, [(first(), second()) for _ in range(pairs)])


def judge(context: Context, name: str, result: Race, goal: float) -> None:
    result.describe(name, "the peer")
    ratios = result.ratios()
    ratio = statistics.median(ratios)
    spread = f"{ratio:.1f} times ({ratios[0]:.1f} to {ratios[-1]:.1f})"
    context.goal(f"{name}: {goal:g} times the peer's throughput", spread, ratio >= goal)
