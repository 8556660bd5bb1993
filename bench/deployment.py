"""An agent and a server as real processes, for the benchmarks that need both."""

import json
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from databases import Redo
from harness import Context, Usage, free_port, wait_for_usage


class Service:
    """`redomirror agent` or `redomirror server`."""

    def __init__(self, program: Path, side: str, folder: Path) -> None:
        self.command = [str(program), side, "--config", str(folder / f"{side}.toml")]
        self.control_socket = folder / f"{side}-state" / "control.sock"
        self.log = folder / f"{side}.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.started = 0.0

    def start(self, prefix: Sequence[str] = ()) -> None:
        with self.log.open("ab") as log:
            self.started = time.monotonic()
            self.process = subprocess.Popen([*prefix, *self.command], stderr=log)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> Usage:
        self.require_running()
        assert self.process is not None
        process, self.process = self.process, None
        process.send_signal(how)
        return wait_for_usage(process, self.started)

    def require_running(self) -> None:
        if self.process is None or self.process.poll() is not None:
            raise RuntimeError(f"the {self.command[1]} ended by itself:\n{self.log.read_text()[-2000:]}")

    def proc_file(self, name: str) -> str:
        assert self.process is not None
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def peak_mb(self) -> float:
        return int(self.proc_file("status").split("VmHWM:")[1].split()[0]) / 1024

    def cpu_s(self) -> float:
        assert self.process is not None
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def call(self, method: str, **params: object) -> Any:
        """Asks the control socket, waiting for the process to open it."""
        while True:
            self.require_running()
            try:
                with socket.socket(socket.AF_UNIX) as control:
                    control.connect(str(self.control_socket))
                    control.sendall(json.dumps({"version": 1, "method": method, "params": params}).encode() + b"\n")
                    reply = json.loads(control.makefile().readline())
                    if "error" in reply:
                        raise RuntimeError(f"{method}: {reply['error']}")
                    return reply["result"]
            except (FileNotFoundError, ConnectionRefusedError):
                time.sleep(0.002)


class Deployment:
    """Mirrors the simulator's folder `source` into `folder`/mirror.db. The extra lines end each configuration."""

    def __init__(self, context: Context, folder: Path, source: Path, agent_lines: str = "",
                 server_lines: str = "", online: bool = False, target: str = "sqlite:mirror.db", include: str = "") -> None:
        shutil.rmtree(folder, ignore_errors=True)
        init: list[str | Path] = [context.redomirror, "init", folder, "--server", f"127.0.0.1:{free_port()}"]
        init += ["--target", target, "--archive-dir", source / "archive", "--dictionary", source / "dictionary.json"]
        if online:
            init += ["--online-log", source / "online"]
        subprocess.run(init, check=True, stdout=subprocess.DEVNULL)
        server_file = folder / "server.toml"
        server_file.write_text(server_file.read_text().replace(':7421"', f':{free_port()}"'))
        if include:
            agent_file = folder / "agent.toml"
            agent_file.write_text(agent_file.read_text().replace("[filter]", f'[filter]\ninclude = ["{include}"]'))
        for side, lines in (("agent", agent_lines), ("server", server_lines)):
            with (folder / f"{side}.toml").open("a") as config:
                config.write(lines + "\n")
        self.context, self.folder, self.source = context, folder, source
        self.agent = Service(context.redomirror, "agent", folder)
        self.server = Service(context.redomirror, "server", folder)

    def begin_with_baseline(self, url: str) -> None:
        """The agent exports its own dictionary, so that it reads no redo from before the baseline."""
        agent_file, server_file = self.folder / "agent.toml", self.folder / "server.toml"
        agent_file.write_text(re.sub(r"(?m)^dictionary = .*", f"url = '{url}'\nschemas = ['BENCH']", agent_file.read_text()))
        server_file.write_text(server_file.read_text().replace("baseline = false", "baseline = true"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for service in (self.agent, self.server):
            if service.process is not None:
                service.process.kill()
                service.process.wait()
        if failure is None:
            shutil.rmtree(self.folder)

    def mirror(self) -> Any:
        mirror = self.server.call("status")["mirrors"][0]
        if mirror["state"] == "stopped":
            raise RuntimeError(f"the mirror stopped: {mirror['alarms']}")
        return mirror

    def await_applied(self, scn: int) -> None:
        def applied() -> bool:
            agent = self.agent.call("status")
            if agent["state"] == "stopped":
                raise RuntimeError(f"capture stopped: {agent['alarms']}")
            return bool(self.mirror()["applied"]["scn"] >= scn)

        wait_until(applied)

    def query(self, sql: str) -> Any:
        """The first value; None until the table exists."""
        try:
            with closing(sqlite3.connect(f"file:{self.folder / 'mirror.db'}?mode=ro", uri=True)) as target:
                return target.execute(sql).fetchone()[0]
        except sqlite3.OperationalError:
            return None

    def equals_source(self) -> bool:
        compare: list[str | Path] = [self.context.simulator, "compare", self.source]
        return subprocess.run([*compare, "--target", f"sqlite:{self.folder / 'mirror.db'}"], check=False).returncode == 0


def wait_until(condition: Callable[[], object], interval_s: float = 0.05, deadline_s: float = 1800) -> None:
    deadline = time.monotonic() + deadline_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {deadline_s} s")
        time.sleep(interval_s)


@contextmanager
def following(context: Context, redo: Redo, target: str, mirror_lines: str = "") -> Iterator[tuple[Deployment, Callable[[], None]]]:
    """An idle mirror of a target that holds the redo's existing rows, and what lets the logs of the work appear."""

    def add_logs(part: str = "archive") -> None:
        for log in redo.logs(part):
            (source / "archive" / log.name).hardlink_to(log)

    def is_level() -> bool:
        agent = pair.agent.call("status")
        has_read_all = agent["state"] == "idle" and agent["commits"]["total"] > 0
        return bool(has_read_all and pair.mirror()["applied_batch"] >= agent["journal"]["last_batch"])

    source = context.work / "followed-source"
    shutil.rmtree(source, ignore_errors=True)
    (source / "archive").mkdir(parents=True)
    shutil.copy(redo.folder / "dictionary.json", source)
    add_logs("setup")
    with Deployment(context, context.work / "following", source, server_lines=mirror_lines, target=target) as pair:
        pair.server.start()
        pair.agent.start()
        wait_until(is_level, deadline_s=120)
        yield pair, add_logs


def generated(context: Context, name: str, *arguments: str) -> tuple[Path, Any]:
    """The simulator's archives and its summary of them, from an earlier run if there was one."""
    folder = context.work / name
    summary = context.work / f"{name}.json"
    if not summary.exists():
        shutil.rmtree(folder, ignore_errors=True)
        summary.write_bytes(subprocess.check_output([str(context.simulator), "generate", str(folder), *arguments]))
    return folder, json.loads(summary.read_text())


class LiveSource:
    """The simulator, writing online logs until finish()."""

    def __init__(self, context: Context, folder: Path, *arguments: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        self.folder = folder
        self.commits = folder.with_suffix(".commits")  # A line each: the SCN, and microseconds since 1970.
        self.commits.write_text("")
        command = [str(context.simulator), "live", str(folder), "--commits", str(self.commits), *arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        # The dictionary is whole by the first commit.
        wait_until(lambda: self.commits.stat().st_size > 0 or self.process.poll() is not None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def finish(self) -> Any:
        self.process.terminate()
        return json.loads(self.process.communicate()[0])
