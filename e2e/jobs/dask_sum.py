"""dask-yarn's first example: start a cluster, scale it, and compute on it."""

import os
import sys

from dask.distributed import Client  # type: ignore[import-not-found]
from dask_yarn import YarnCluster  # type: ignore[import-not-found]

with YarnCluster(environment=f"python://{sys.executable}", worker_vcores=1, worker_memory="512MiB") as cluster:
    cluster.scale(2)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        print("sum:", client.submit(sum, range(101)).result())
        print("ran in:", client.submit(os.getcwd).result())
