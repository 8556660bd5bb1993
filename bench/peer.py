"""Runs OpenLogReplicator 1.9 on a simulated database, and compares its JSON with ours."""

import json
import math
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any

from harness import Usage, wait_for_usage

Json = dict[str, Any]

OPERATIONS = {"c": "insert", "u": "update", "d": "delete"}
NO_DIRECT_IO = 8
HARMLESS = r"as root|-chkpt\.json - get metadata"
SMALLEST_NUMBER = Decimal("1e-130")  # The peer prints it as 0.
TYPES_NOT_JUDGED = ("long", "long raw", "rowid", "urowid", "unknown")  # The peer drops them or has its own form.
BARE_FLOAT = re.compile(r'":(-?(?:inf|nan))(?=[,}])')  # As the peer prints them, though JSON has none.
SUBNORMAL = 1e-38  # The peer prints half their value.
LOB_TYPES = ("clob", "blob")
ADDED_WITH_DEFAULT = re.compile(r'ADD \("([^"]+)" .*DEFAULT')  # The peer gives NULL in older rows.
RENAMED_COLUMN = re.compile(r'RENAME COLUMN "([^"]+)" TO "([^"]+)"')
COMMIT_SCN = re.compile(rb'"c_scn":(\d+),')
EPOCH = datetime(1970, 1, 1)
# Rowids, ISO times, and column types with every row: slower, so only for judging.
JUDGING_FORMAT = {"rid": 1, "schema": 3, "timestamp": 8, "timestamp-tz": 4, "interval-dts": 4}


@dataclass
class PeerRun:
    usage: Usage
    output: Path
    complaints: list[str]


def configuration(database: Path, dictionary: Json, judging: bool) -> Json:
    archives = sorted(str(path) for path in (database / "archive").iterdir())
    source = {
        "alias": "S",
        "name": dictionary["database"],
        "flags": NO_DIRECT_IO,
        "redo-read-sleep-us": 1000,
        "memory": {"read-buffer-max-mb": 4},
        "state": {"type": "disk", "path": "state"},
        "reader": {
            "type": "batch",
            "redo-log": archives,
            "log-archive-format": "%t_%s_%r.dbf",
            "start-scn": dictionary["scn"],
        },
        "format": {"type": "json", "message": 1, "column": 2, "xid": 1, "schema": 1}
        | (JUDGING_FORMAT if judging else {}),
        "filter": {"table": [{"owner": owner, "table": ".*"} for owner in dictionary["users"]]},
    }
    writer = {"type": "file", "output": "peer.json", "new-line": 1, "poll-interval-us": 100}
    return {
        "version": "1.9.0",
        "source": [source],
        "target": [{"alias": "T", "source": "S", "writer": writer}],
    }


def start_peer(command: Sequence[str], database: Path, configure: Callable[[Json], Json]) -> "subprocess.Popen[bytes]":
    """In the database's folder peer/, where its log and its output peer.json appear."""
    folder = database / "peer"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "state").mkdir(parents=True)
    dictionary = json.loads((database / "dictionary.json").read_text())
    checkpoint = f"{dictionary['database']}-chkpt-{dictionary['scn']}.json"
    # To follow online logs it needs a recovery area, and their names. It would wait for ever on one never used.
    groups = [{"group": 1, "path": [str(log)]} for log in database.glob("online/*_g1_*")]
    (folder / dictionary["context"] / "archivelog").mkdir(parents=True)
    following = {"online-redo": groups, "seq": 1, "db-recovery-file-dest": "."} if groups else {}
    (folder / "state" / checkpoint).write_text(json.dumps(dictionary | following))
    (folder / "config.json").write_text(json.dumps(configure(dictionary)))
    (folder / "peer.json").touch()
    with (folder / "log").open("wb") as log:
        return subprocess.Popen([*command, "--root", "--file", "config.json"], cwd=folder, stdout=log, stderr=log)


def run_peer(binary: Path, database: Path, judging: bool, timeout_s: float, prefix: Sequence[str] = ()) -> PeerRun:
    """The peer exits 0 on fatal errors and can hang, so its log is read and it is given a deadline."""
    process = start_peer([*prefix, str(binary.resolve())], database, lambda known: configuration(database, known, judging))
    started = time.monotonic()
    deadline = threading.Timer(timeout_s, process.kill)
    deadline.start()
    usage = wait_for_usage(process, started)
    deadline.cancel()
    lines = (database / "peer" / "log").read_text(errors="replace").splitlines()
    complaints = [line for line in lines if re.search(r" (ERROR|WARN) ", line) and not re.search(HARMLESS, line)]
    if process.returncode != 0:
        complaints.append(f"the peer ended with status {process.returncode}")
    return PeerRun(usage, database / "peer" / "peer.json", complaints)


class FollowingPeer:
    """The peer on a live simulator's online logs, polling as often as in the other runs."""

    def __init__(self, binary: Path, database: Path) -> None:
        def configure(dictionary: Json) -> Json:
            settings = configuration(database, dictionary, judging=False)
            settings["source"][0]["reader"] = {"type": "offline", "start-scn": dictionary["scn"]}
            settings["source"][0]["redo-verify-delay-us"] = 0  # By default it reads again after half a second.
            settings["source"][0]["format"]["flush-buffer"] = 0
            settings["target"][0]["writer"]["write-buffer-flush-size"] = 0
            return settings

        self.process = start_peer([str(binary.resolve())], database, configure)
        self.output = (database / "peer" / "peer.json").open("rb")
        self.commit_scn = 0

    def position(self) -> int:
        """The commit SCN of the last transaction in its file."""
        self.commit_scn = max([self.commit_scn, *map(int, COMMIT_SCN.findall(self.output.read()))])
        return self.commit_scn

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.output.close()


def with_fraction(whole: str, nanoseconds: int) -> str:
    return f"{whole}.{nanoseconds:09}" if nanoseconds else whole


def time_text(value: str) -> str:
    if value.endswith("Z"):
        whole, fraction = value.removesuffix("Z").split(".")
        return with_fraction(whole, int(fraction))
    seconds, nanoseconds = divmod(int(value), 10**9)
    return with_fraction((EPOCH + timedelta(seconds=seconds)).isoformat(), nanoseconds)


def zoned_time_text(value: str) -> str:
    instant, offset = value.split(" ")
    whole, fraction = instant.removesuffix("Z").split(".")
    zone = datetime.fromisoformat(whole + offset).tzinfo
    local = datetime.fromisoformat(whole).replace(tzinfo=timezone.utc).astimezone(zone)
    return with_fraction(local.replace(tzinfo=None).isoformat(), int(fraction)) + offset


def duration_in(text: str, units: dict[str, int]) -> int:
    """An ISO 8601 duration in billionths of its smallest unit."""
    total = sum(int(Decimal(number) * 10**9) * units[unit] for number, unit in re.findall(r"([\d.]+)(\D)", text))
    return -total if text.startswith("-") else total


def same_value(kind: str, theirs: str | None, ours: str | None) -> bool:
    if kind in TYPES_NOT_JUDGED:
        return True
    if theirs is None or ours is None:
        return theirs is None and ours is None
    if kind == "number":
        return Decimal(theirs) == (0 if Decimal(ours) == SMALLEST_NUMBER else Decimal(ours))
    if kind in ("binary_float", "binary_double"):
        # The peer prints six significant digits.
        return math.isclose(float(theirs), float(ours), rel_tol=1e-5, abs_tol=SUBNORMAL) or (ours == "NaN" and "nan" in theirs)
    if kind in ("date", "timestamp"):
        return time_text(theirs) == ours
    if kind == "timestamp with local time zone":
        return time_text(theirs) + "+00:00" == ours
    if kind == "timestamp with time zone":
        return zoned_time_text(theirs) == ours
    if kind == "interval year to month":
        return int(theirs) * 10**9 == duration_in(ours, {"Y": 12, "M": 1})
    if kind == "interval day to second":
        nanoseconds = duration_in(ours, {"D": 86400, "H": 3600, "M": 60, "S": 1})
        return (int(theirs) - nanoseconds) % 2**64 == 0  # The peer counts in 64 bits.
    return theirs == ours


def parse_message(line: str) -> Json:
    """Numbers stay text, so that none is rounded."""
    message: Json
    try:
        message = json.loads(line, parse_float=str, parse_int=str)
    except json.JSONDecodeError:
        message = json.loads(BARE_FLOAT.sub(r'":"\1"', line), parse_float=str, parse_int=str)
    return message


def peer_changes(output: Path) -> Iterator[Json]:
    """The peer's row changes, each with its xid and the types of its table's columns."""
    types: dict[str, dict[str, str]] = {}
    with output.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            message = parse_message(line)
            for change in message["payload"]:
                if change["op"] not in OPERATIONS:
                    continue
                schema = change["schema"]
                if "columns" in schema:
                    types[schema["table"]] = {column["name"]: column["type"] for column in schema["columns"]}
                yield change | {"xid": message["xid"], "types": types[schema["table"]]}


def our_changes(output: Path) -> Iterator[Json]:
    """The row changes of `mine` or of the model, each with the columns added with a default so far."""
    defaulted: set[str] = set()
    with output.open(encoding="utf-8") as lines:
        for line in lines:
            change = json.loads(line)
            if change["op"] == "ddl":
                defaulted.update(ADDED_WITH_DEFAULT.findall(change["sql"]))
                defaulted.update([new for old, new in RENAMED_COLUMN.findall(change["sql"]) if old in defaulted])
            else:
                yield change | {"defaulted": defaulted}


def is_new_lob(side: str, name: str, change: Json) -> bool:
    """Redo lacks the old value of a LOB outside its row, and that of one that an update leaves alone."""
    return side == "after" and name in change["after"]


def peer_difference(theirs: Json, ours: Json) -> str | None:
    schema = theirs["schema"]
    heading = (OPERATIONS[theirs["op"]], theirs["xid"], schema["owner"], schema["table"])
    if heading != (ours["op"], ours["xid"], ours["owner"], ours["table"]):
        return f"the peer has {heading}"
    if theirs.get("rid", ours["rowid"]) != ours["rowid"]:
        return f"the peer has rowid {theirs['rid']}"
    for side in ("before", "after"):
        # The peer does not tell NULL from unknown, so an absent column counts as NULL.
        their_image, our_image = theirs.get(side, {}), ours.get(side, {})
        for name in {name for name, _ in their_image.items() ^ our_image.items()}:
            their_value, our_value = their_image.get(name), our_image.get(name)
            kind = theirs["types"].get(name, "")
            if kind in LOB_TYPES and not is_new_lob(side, name, ours):
                continue
            if their_value is None and name in ours["defaulted"]:
                continue
            if not same_value(kind, their_value, our_value):
                return f"{side} {name} ({kind}) is {str(our_value)[:60]}, the peer has {str(their_value)[:60]}"
    return None


def model_difference(model: Json, mined: Json) -> str | None:
    for key in ("op", "xid", "commit_scn", "rowid", "owner", "table"):
        if model.get(key) != mined.get(key):
            return f"{key} is {mined.get(key)}, the model has {model.get(key)}"
    for side in ("before", "after"):
        for name in model.get(side, {}).keys() | mined.get(side, {}).keys():
            # An unknown column counts as NULL here; the story tests tell the two apart.
            if model.get(side, {}).get(name) != mined.get(side, {}).get(name):
                return f"{side} {name} differs from the model"
    return None


def compare(reference: Iterable[Json], ours: Iterable[Json], against_peer: bool) -> tuple[int, str | None]:
    """Returns how many changes agree, and the first difference."""
    count = 0
    for expected, found in zip_longest(reference, ours):
        if expected is None or found is None:
            return count, f"{'the reference' if expected is None else 'our output'} ends after {count} changes"
        difference = peer_difference(expected, found) if against_peer else model_difference(expected, found)
        if difference is not None:
            return count, f"{found['op']} of {found['table']} at SCN {found['scn']}: {difference}"
        count += 1
    return count, None if count > 0 else "there are no changes"
