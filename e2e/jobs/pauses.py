"""Shuffles once, and then twice holds a task in each of two executors and reads that shuffle again.

It writes answer.json into the folder that it is given. Each map task adds its container to the file "maps" there.
"""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyspark import SparkContext, TaskContext

FOLDER = Path(sys.argv[1])


def keyed(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    with (FOLDER / "maps").open("a") as maps:
        print(os.environ["CONTAINER_ID"], file=maps)
    return ((n % 3, n) for n in numbers)


def pause(_: int) -> str:
    """Runs until the test removes the file that it has made, and returns the GPU that Spark has given the task."""
    marker = FOLDER / f"paused-{os.environ['CONTAINER_ID']}"
    marker.touch()
    while marker.exists():
        time.sleep(0.1)
    task = TaskContext.get()
    assert task
    (address,) = task.resources()["gpu"].addresses
    return os.environ["CUDA_VISIBLE_DEVICES"].split(",")[int(address)]


def main() -> None:
    rounds = []
    with SparkContext() as spark:
        groups = spark.parallelize(range(3000), 4).mapPartitions(keyed).groupByKey(3)
        groups.count()
        for _ in range(2):
            gpus = spark.parallelize(range(2), 2).map(pause).collect()
            sums = [total for _, total in sorted(groups.mapValues(sum).collect())]
            rounds.append({"gpus": sorted(gpus), "sums": sums})
    (FOLDER / "answer.json").write_text(json.dumps(rounds))


if __name__ == "__main__":
    main()
