"""The one side effect that every contender has: a line in a file, with the time. That clock is system-wide on Linux."""

import os
import time
from collections import defaultdict
from pathlib import Path


def take_effect(key: str) -> None:
    with Path(os.environ["BENCH_LOG"]).open("a") as log:
        log.write(f"{key} {time.monotonic()}\n")


def effects(log: Path) -> dict[str, list[float]]:
    times = defaultdict(list)
    for key, moment in map(str.split, log.read_text().splitlines()):
        times[key].append(float(moment))
    return times
