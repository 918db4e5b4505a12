"""A job whose driver throws once Spark is up."""

from pyspark import SparkContext

if __name__ == "__main__":
    SparkContext()
    raise ValueError("the warp has snapped")
