"""Changes a second from a server's journal into a real Kafka broker, beside a bare transactional producer.

The producer is fed from memory with the very messages that the mirror has sent, and writes them to the same topic.
Both are timed from their first message to their last commit.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from databases import Redo, generate
from deployment import Deployment, wait_until
from first_load import start_paused
from harness import Context, measure

BROKER_SCRIPT = Path(__file__).resolve().parent.parent / "scripts" / "kafka-broker"
WARMING_PAIRS = 6  # Until then, the broker's compiler takes up to a third of a core.
CHANGES_A_TRANSACTION = 30  # Of the workload.
MESSAGES_A_BARE_TRANSACTION = 100_000  # The largest group that apply makes.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--brokers", help="HOST:PORT of your own, which keep the topics; by default one is started")
    parser.add_argument("--changes", type=int, default=1_000_000)
    parser.add_argument("--partitions", type=int, default=3)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--replay", action="store_true", help="time `replay`, which also reads the redo on the same cores")


@contextmanager
def brokers_of(options: argparse.Namespace) -> Iterator[str]:
    if options.brokers:
        yield options.brokers
        return
    environment = {**os.environ, "REDOMIRROR_KAFKA_JAVA_FLAGS": ""}  # With the optimising compiler.
    with tempfile.TemporaryDirectory(prefix="redomirror-kafka-") as folder:
        try:
            yield subprocess.check_output([BROKER_SCRIPT, "start", folder], env=environment, text=True).split()[0]
        finally:
            subprocess.run([BROKER_SCRIPT, "stop", folder], check=True)


def send_backlog(context: Context, redo: Redo, url: str) -> float:
    """The time at which all is committed. The agent has done its part beforehand, as it would on its own host."""
    with Deployment(context, context.work / "pair", redo.folder, target=url) as pair:
        start_paused(pair)
        wait_until(lambda: pair.server.call("status")["agents"][0]["received"]["scn"] >= redo.last_commit_scn)
        os.sync()
        pair.server.call("resume")
        wait_until(lambda: pair.mirror()["applied"]["scn"] >= redo.last_commit_scn, 0.03)
        return time.time()


def replay(context: Context, redo: Redo, url: str) -> float:
    redo.replay(context, "archive", url)
    return time.time()


def run_pair(context: Context, redo: Redo, brokers: str, partitions: int, send: Callable[[Context, Redo, str], float]) -> tuple[float, float]:
    """Changes a second of ours, and of the bare producer."""
    prefix = f"redomirror-bench-{time.time_ns():x}"
    ended_ms = 1000 * send(context, redo, f"kafka://{brokers}/{prefix}?partitions={partitions}&replication_factor=1")
    listing = subprocess.check_output(["kcat", "-L", "-b", brokers], text=True).split('"')
    (topic,) = (name for name in listing if name.startswith(prefix + ".") and ".redomirror-" not in name)
    time.sleep(1)  # For the markers of the last commit.
    dump = context.work / "messages.txt"
    measure(["kcat", "-C", "-b", brokers, "-t", topic, "-e", "-q", "-f", r"%T %o\t%k\t%s\n"], output=dump)

    # Back into the order of sending, so that the producer too has all partitions to fill at once.
    with dump.open("rb") as lines:
        parts = (line.split(b"\t", 1) for line in lines)
        messages = sorted(([int(number) for number in place.split()], rest) for place, rest in parts)
    dump.write_bytes(b"".join(rest for _, rest in messages))
    changes = sum(not rest.endswith(b"\t\n") for _, rest in messages)
    ours = (ended_ms - messages[0][0][0]) / 1000
    os.sync()  # So that writing the dump out slows neither side.
    with dump.open("rb") as source:
        command = [str(context.built("kafka-loop")), brokers, topic, str(MESSAGES_A_BARE_TRANSACTION)]
        bare = float(subprocess.check_output(command, stdin=source))
    return changes / ours, changes / bare


def run(context: Context, options: argparse.Namespace) -> None:
    transactions = str(options.changes // CHANGES_A_TRANSACTION)
    redo = generate(context, f"oltp-{options.changes}", ["--workload", "oltp", "--transactions", transactions])
    with brokers_of(options) as brokers:
        send = replay if options.replay else send_backlog
        pairs = [run_pair(context, redo, brokers, options.partitions, send) for _ in range(WARMING_PAIRS + options.runs)]
    del pairs[:WARMING_PAIRS]
    for name, rates in zip(["replay" if options.replay else "the server", "bare producer"], zip(*pairs)):
        print(f"{name}: {statistics.median(rates):,.0f} changes/s ({min(rates):,.0f} to {max(rates):,.0f})")
    shares = sorted(ours / bare for ours, bare in pairs)
    share = statistics.median(shares)
    context.goal("Kafka: 70% of a bare transactional producer", f"{share:.0%} ({shares[0]:.0%} to {shares[-1]:.0%})", share >= 0.7)
