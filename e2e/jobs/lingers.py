"""Does some work, says so, and stays until the file named by its argument exists."""

import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("lingers").getOrCreate()
total = spark.sparkContext.parallelize(range(100), 2).sum()
print(f"the sum is <b>{total}</b>", flush=True)
while not Path(sys.argv[1]).exists():
    time.sleep(0.2)
spark.stop()
