"""Starts a real YARN cluster on this machine, for Spark, MapReduce and any other client.

with heddle.LocalCluster(nodes=2) as cluster:
    subprocess.run(["spark-submit", "--master", "yarn", "job.py"], env=cluster.env, check=True)
"""

from heddle._cluster import Application, ClusterWarning, LocalCluster, SettingValue
from heddle._command import HeddleError, binary

__all__ = ["Application", "ClusterWarning", "HeddleError", "LocalCluster", "SettingValue", "binary"]
