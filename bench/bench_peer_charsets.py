"""No code of a character set is decoded otherwise than OpenLogReplicator decodes it.

The peer's tables were made from Oracle's conversions. A code that we refuse is no disagreement.
"""

import argparse
import json
import re
from pathlib import Path

from harness import Context, measure
from peer import run_peer

PEER_TIMEOUT_S = 120
VARCHAR2 = 1
# Transactions of the workload, which has the shortest codes first.
ONE_BYTE, TWO_BYTES, THREE_BYTES, FOUR_BYTES = 1, 190, 260, 742

SINGLE_BYTE_SETS = {
    "WE8ISO8859P1": 31, "EE8ISO8859P2": 32, "SE8ISO8859P3": 33, "NEE8ISO8859P4": 34, "CL8ISO8859P5": 35,
    "AR8ISO8859P6": 36, "EL8ISO8859P7": 37, "IW8ISO8859P8": 38, "WE8ISO8859P9": 39, "TH8TISASCII": 41,
    "VN8MSWIN1258": 45, "WE8ISO8859P15": 46, "BLT8ISO8859P13": 47, "EE8MSWIN1250": 170, "CL8MSWIN1251": 171,
    "EL8MSWIN1253": 174, "IW8MSWIN1255": 175, "TR8MSWIN1254": 177, "WE8MSWIN1252": 178, "BLT8MSWIN1257": 179,
    "CL8KOI8R": 196, "AR8MSWIN1256": 560,
}  # fmt: skip
SETS = {name: (number, ONE_BYTE) for name, number in SINGLE_BYTE_SETS.items()} | {
    "JA16EUC": (830, THREE_BYTES),
    "JA16SJIS": (832, TWO_BYTES),
    "JA16EUCTILDE": (837, THREE_BYTES),
    "JA16SJISTILDE": (838, TWO_BYTES),
    "KO16KSC5601": (840, TWO_BYTES),
    "KO16MSWIN949": (846, TWO_BYTES),
    "ZHS16CGB231280": (850, TWO_BYTES),
    "ZHS16GBK": (852, TWO_BYTES),
    "ZHT32EUC": (860, FOUR_BYTES),
    "ZHT16BIG5": (865, TWO_BYTES),
    "ZHT16MSWIN950": (867, TWO_BYTES),
    "ZHT16HKSCS": (868, TWO_BYTES),
}
ROW = re.compile(r'"CODE":"(\w+)","TEXT":("(?:[^"\\]|\\.)*")')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, required=True, help="the OpenLogReplicator 1.9 program")
    parser.add_argument("--set", action="append", choices=SETS, help="only this character set")


def characters(output: Path) -> dict[str, str]:
    """By code, where that was read as one character."""
    rows = ROW.findall(output.read_text(encoding="utf-8", errors="replace"))
    texts = {code.lower(): json.loads(text, strict=False) for code, text in rows}
    return {code: text[0] for code, text in texts.items() if text[1:] == "    " and text[0] != "\ufffd"}


def read_by_both(context: Context, peer: Path, name: str) -> tuple[dict[str, str], dict[str, str]]:
    number, transactions = SETS[name]
    database = context.work / f"codes-{transactions}"
    if not database.exists():
        measure([context.simulator, "generate", database, "--workload", "codes", "--transactions", str(transactions)])
    file = database / "dictionary.json"
    dictionary = json.loads(file.read_text())
    dictionary["sys-col"][-1] |= {"type": VARCHAR2, "charset-form": 1, "charset-id": number}
    file.write_text(json.dumps(dictionary | {"nls-character-set": name}))
    mined = database / "mined.json"
    rules = ["--format", "json", "--text-rule", "*.*.*=replace"]
    measure([context.redomirror, "mine", database / "archive", "--dictionary", file, *rules], mined)
    return characters(mined), characters(run_peer(peer, database, judging=False, timeout_s=PEER_TIMEOUT_S).output)


def run(context: Context, options: argparse.Namespace) -> None:
    for name in options.set or SETS:
        ours, theirs = read_by_both(context, options.peer, name)
        shared = ours.keys() & theirs.keys()
        differing = sorted(code for code in shared if ours[code] != theirs[code])
        figure = (
            f"{len(shared) - len(differing)} codes agree, {len(differing)} differ {differing[:8] or ''}; "
            f"only we decode {len(ours) - len(shared)}, and only the peer {len(theirs) - len(shared)}"
        )
        context.goal(name, figure, bool(shared) and not differing)
