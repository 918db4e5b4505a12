"""Runs a barrier stage of three tasks, which exchange their containers' ids, and writes those to the given file."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from pyspark import BarrierTaskContext, SparkContext


def exchange(_: Iterable[int]) -> list[list[str]]:
    return [BarrierTaskContext.get().allGather(os.environ["CONTAINER_ID"])]


def main() -> None:
    with SparkContext() as spark:
        seen = spark.parallelize(range(3), 3).barrier().mapPartitions(exchange).collect()
    Path(sys.argv[1]).write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
