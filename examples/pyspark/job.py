"""Counts the words of a text by their stems, with a library that only the packed environment has."""

import json
import sys
from operator import add
from pathlib import Path

import snowballstemmer
from pyspark.sql import SparkSession


def stems(line: str) -> list[str]:
    return list(snowballstemmer.stemmer("english").stemWords(line.lower().split()))


if __name__ == "__main__":
    source, destination = sys.argv[1:]
    with SparkSession.builder.appName("stems").getOrCreate() as spark:
        counts = spark.sparkContext.textFile(source).flatMap(stems).map(lambda stem: (stem, 1)).reduceByKey(add)
        Path(destination).write_text(json.dumps(counts.collectAsMap()))
