"""The goals for reading redo in one run: `mine` and `agent`. It takes about three minutes."""

import argparse

import bench_agent
import bench_mine
from harness import Context
from race import add_race_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_race_arguments(parser)


def run(context: Context, options: argparse.Namespace) -> None:
    for benchmark in (bench_mine, bench_agent):
        benchmark.run(context, options)
