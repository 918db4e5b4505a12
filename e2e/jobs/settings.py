"""Prints the job's Spark settings, and the class path, working directory and PySpark of an executor."""

import os
import sys
from pathlib import Path

from pyspark import SparkContext

with SparkContext() as spark:
    for key, value in spark.getConf().getAll():
        print(f"{key}={value}")
    task = spark.parallelize([0], 1)
    class_path, files = task.map(lambda _: (os.environ["CLASSPATH"], list(Path().iterdir()))).first()
    print("executor's class path:", class_path)
    print("executor's files:", *files)
    print("executor's PySpark:", task.map(lambda _: sys.modules["pyspark"].__file__).first())
