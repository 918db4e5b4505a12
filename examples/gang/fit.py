"""Fits the slope of y = 3x by data-parallel gradient descent: each rank has a share of the points.

It finds its peers by the variables that PyTorch's init_process_group reads, and needs only the standard library.
"""

import os
import socket
import time
from typing import TextIO

RANK = int(os.environ["RANK"])
WORLD_SIZE = int(os.environ["WORLD_SIZE"])
MASTER = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
POINTS = [(n / 100, 3 * n / 100) for n in range(100)]


def connect() -> list[TextIO]:
    """Returns a connection to every other rank for rank 0, and one to rank 0 for the others."""
    if RANK == 0:
        with socket.create_server(MASTER) as server:
            return [server.accept()[0].makefile("rw") for _ in range(WORLD_SIZE - 1)]
    while True:
        try:
            return [socket.create_connection(MASTER).makefile("rw")]
        except ConnectionRefusedError:  # rank 0 is not listening yet
            time.sleep(0.05)


def all_reduce(peers: list[TextIO], value: float) -> float:
    """Returns the sum of every rank's value."""
    if RANK == 0:
        value += sum(float(peer.readline()) for peer in peers)
    for peer in peers:
        print(value, file=peer, flush=True)
    return value if RANK == 0 else float(peers[0].readline())


if __name__ == "__main__":
    peers = connect()
    slope = 0.0
    for _ in range(50):
        gradient = sum(2 * (slope * x - y) * x for x, y in POINTS[RANK::WORLD_SIZE])
        slope -= all_reduce(peers, gradient) / len(POINTS)
    print(f"slope {slope:.3f}")
