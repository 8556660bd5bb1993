"""What the benchmarks share: running a program under measurement, and judging a figure."""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

UNTRIED_PORTS = iter(range(20_000, 32_768))  # Below those that the kernel gives to connections.


@dataclass
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float


@dataclass
class Context:
    build: Path
    work: Path
    missed: list[str] = field(default_factory=list)

    @property
    def redomirror(self) -> Path:
        return self.build / "redomirror"

    @property
    def simulator(self) -> Path:
        return self.build / "redomirror-sim"

    def built(self, program: str) -> Path:
        """One of bench/CMakeLists.txt, built if need be."""
        if not (self.build / program).exists():
            subprocess.run(["cmake", "--build", str(self.build), "--target", program], check=True)
        return self.build / program

    def goal(self, what: str, figure: str, met: bool) -> None:
        """Prints a figure beside its goal. A missed goal makes the exit status 1."""
        print(f"{'met   ' if met else 'MISSED'} {what}: {figure}", flush=True)
        if not met:
            self.missed.append(what)


def wait_for_usage(process: "subprocess.Popen[bytes]", started: float) -> Usage:
    """Waits for a child begun at time.monotonic() `started`, and sets its returncode."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(command: Sequence[str | Path], output: Path = Path(os.devnull), cwd: Path | None = None) -> Usage:
    """Runs a command to its end, with standard output in a file. Raises if it fails."""
    with output.open("wb") as out:
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=out, cwd=cwd)
        usage = wait_for_usage(process, started)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, [str(word) for word in command])
    return usage


def free_port() -> int:
    """Never the same one twice."""
    for port in UNTRIED_PORTS:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")
