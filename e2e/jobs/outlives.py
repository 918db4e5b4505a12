"""Shuffles and caches, lets every executor go, and then reads both again. It needs the external shuffle service.

It writes answer.json into the folder that it is given. Each map task adds its container to the file "maps" there.
"""

import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pyspark import SparkContext, StorageLevel

FOLDER = Path(sys.argv[1])


def keyed(numbers: Iterable[int]) -> Iterator[tuple[int, tuple[int, bytes]]]:
    """Key 0 carries ballast, so that one partition is large and the others small."""
    with (FOLDER / "maps").open("a") as maps:
        print(os.environ["CONTAINER_ID"], file=maps)
    return ((n % 3, (n, random.randbytes(0 if n % 3 else 2000))) for n in numbers)


def wait_for(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.2)


def cached_files() -> int:
    return len(list(FOLDER.glob("node*/local/usercache/*/appcache/*/blockmgr-*/*/rdd_*")))


def main() -> None:
    with SparkContext() as spark:
        pairs = spark.parallelize(range(3000), 4).mapPartitions(keyed).persist(StorageLevel.DISK_ONLY)
        groups = pairs.groupByKey(3)
        groups.count()
        wait_for("the executors to go", lambda: spark._jsc.sc().getExecutorIds().isEmpty())
        cached = cached_files()

        rows = groups.map(lambda group: (group[0], sum(n for n, _ in group[1]), os.environ["CONTAINER_ID"])).collect()
        count = pairs.count()
        pairs.unpersist(blocking=True)
        wait_for("the cached blocks to be removed", lambda: cached_files() == 0)

    _, sums, readers = zip(*sorted(rows), strict=True)
    answer = {"sums": sums, "readers": readers, "count": count, "cached": cached}
    (FOLDER / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
