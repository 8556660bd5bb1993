"""Throughput of the link with 1 and with 4 channels, through a relay that caps each connection.

A real agent sends a backlog of simulated OLTP redo to a real server. The figure is the growth of the
server's journal, so bytes that are sent twice or wait out of order do not count.
"""

import argparse
import contextlib
import re
import socket
import statistics
import threading
import time
import tomllib
from pathlib import Path

from deployment import Deployment, generated, wait_until
from harness import Context

GOAL = 3.5
CHUNK_BYTES = 16384
LOOPBACK = "127.0.0.1"
COMPRESSED = 'compression = "lz4"'  # So that the server's journal grows by what crosses the link.


def pump(source: socket.socket, sink: socket.socket, bytes_per_s: float) -> None:
    due = time.monotonic()
    with contextlib.suppress(OSError):
        while chunk := source.recv(CHUNK_BYTES):
            sink.sendall(chunk)
            # Oversleeping is made up for, but an idle connection saves up next to nothing.
            due = max(due, time.monotonic() - 0.02) + len(chunk) / bytes_per_s
            time.sleep(max(0.0, due - time.monotonic()))
        sink.shutdown(socket.SHUT_WR)


def relay(door: socket.socket, server_port: int, bytes_per_s: float) -> None:
    while True:
        try:
            near, _ = door.accept()
        except OSError:
            return
        try:
            far = socket.create_connection((LOOPBACK, server_port))
        except OSError:
            near.close()
            continue
        for source, sink in ((near, far), (far, near)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pump, args=(source, sink, bytes_per_s), daemon=True).start()


def divert(agent_config: Path, relay_port: int, channels: int) -> int:
    """Points the agent at the relay, and returns the server's own port."""
    text = agent_config.read_text()
    server_port = int(tomllib.loads(text)["link"]["server"].rpartition(":")[2])
    text = re.sub(r"(?m)^channels = .*$", "", text)
    agent_config.write_text(
        re.sub(r"(?m)^server = .*$", f'server = "{LOOPBACK}:{relay_port}"\nchannels = {channels}', text)
    )
    return server_port


def journal_bytes(state: Path) -> int:
    return sum(segment.stat().st_size for segment in state.rglob("*.segment"))


def bytes_per_second(context: Context, redo: Path, channels: int, options: argparse.Namespace) -> float:
    folder = context.work / "channels"
    with Deployment(context, folder, redo, COMPRESSED) as deployment, socket.create_server((LOOPBACK, 0)) as door:
        door.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * CHUNK_BYTES)
        server_port = divert(folder / "agent.toml", door.getsockname()[1], channels)
        threading.Thread(target=relay, args=(door, server_port, options.cap_mb * 1e6), daemon=True).start()
        deployment.server.start()
        deployment.agent.start()
        wait_until(lambda: journal_bytes(folder / "server-state") > options.cap_mb * 1e6, deadline_s=60)
        start_bytes, started = journal_bytes(folder / "server-state"), time.monotonic()
        time.sleep(options.seconds)
        end_bytes, elapsed = journal_bytes(folder / "server-state"), time.monotonic() - started
        if end_bytes >= journal_bytes(folder / "agent-state"):
            raise SystemExit("the backlog ran out: raise --mb")
        return (end_bytes - start_bytes) / elapsed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mb", type=int, default=500, help="redo in the backlog")
    parser.add_argument("--cap-mb", type=float, default=1.0, help="MB a second that each connection may carry")
    parser.add_argument("--seconds", type=float, default=10.0, help="length of each measurement")
    parser.add_argument("--pairs", type=int, default=3)


def run(context: Context, options: argparse.Namespace) -> None:
    redo, _ = generated(context, f"oltp-{options.mb}", "--workload", "oltp", "--mb", str(options.mb), "--no-expected")
    ratios = []
    for _ in range(options.pairs):
        one, four = (bytes_per_second(context, redo, channels, options) for channels in (1, 4))
        print(f"1 channel {one / 1e6:.2f} MB/s, 4 channels {four / 1e6:.2f} MB/s", flush=True)
        ratios.append(four / one)
    ratio = statistics.median(ratios)
    context.goal(f"4 channels carry at least {GOAL} times what one does", f"{ratio:.2f} times", ratio >= GOAL)
