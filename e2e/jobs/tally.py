"""Adds up scores by colour, with a shuffle. Its tasks need a shipped module and a shipped archive.

It writes answer.json into the folder that it is given.
"""

import argparse
import json
import os
import signal
import time
from pathlib import Path

from pyspark import SparkContext


def colour_and_score(number: int) -> tuple[str, int]:
    import scoring

    colours = Path("palette/tables/colours.txt").read_text().split()
    return colours[number % len(colours)], scoring.score(number)


def executor() -> tuple[str, int]:
    """The container that this task runs in, and the pid of its JVM."""
    process = Path("/proc/self")
    while (process / "comm").read_text() != "java\n":
        process = Path("/proc", (process / "stat").read_text().rpartition(")")[2].split()[1])
    return os.environ["CONTAINER_ID"], int(process.name)


def pause(folder: Path) -> None:
    """Keeps a task running until the test removes the file that the task has made."""
    marker = folder / f"paused-{os.environ['CONTAINER_ID']}"
    marker.touch()
    while marker.exists():
        time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kill-executor", action="store_true", help="first kill -9 one of the job's executors")
    parser.add_argument("--pause", action="store_true", help="first hold two tasks until the test lets them go")
    args = parser.parse_args()

    with SparkContext() as spark:
        killed = ""
        if args.kill_executor:
            killed, pid = spark.parallelize([0], 1).map(lambda _: executor()).first()
            os.kill(pid, signal.SIGKILL)
        if args.pause:
            spark.parallelize(range(2), 2).foreach(lambda _: pause(args.folder))
        totals = spark.parallelize(range(10_000), 4).map(colour_and_score).reduceByKey(lambda a, b: a + b)
        rows = totals.map(lambda total: (total, str(Path.cwd()))).collect()

    answer = {"totals": dict(total for total, _ in rows), "workdirs": [cwd for _, cwd in rows], "killed": killed}
    (args.folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
