"""Counts the lines of the files that appear in FOLDER/stream, with Structured Streaming, until FOLDER/stop appears.

Once it has read a new file, it writes the counts so far to FOLDER/counts.json.
"""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    folder = Path(sys.argv[1])
    spark = SparkSession.builder.getOrCreate()
    lines = spark.readStream.text((folder / "stream").as_uri())
    query = (
        lines.groupBy("value")
        .count()
        .writeStream.outputMode("complete")
        .format("memory")
        .queryName("counts")
        .option("checkpointLocation", (folder / "checkpoint").as_uri())
        .trigger(processingTime="500 milliseconds")
        .start()
    )
    reported: list[Path] = []
    while not (folder / "stop").exists():
        files = sorted((folder / "stream").iterdir())
        if files != reported:
            query.processAllAvailable()
            query.processAllAvailable()  # the first may end on a listing from before the file
            reported = files
            counts = {row["value"]: row["count"] for row in spark.table("counts").collect()}
            (folder / "counts.json").write_text(json.dumps(counts))
        time.sleep(0.2)
    query.stop()
    spark.stop()


if __name__ == "__main__":
    main()
