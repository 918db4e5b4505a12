"""Trains a small network: alone, or with DistributedDataParallel if WORLD_SIZE is set.

Either way each step sees the same batch, so the weights agree. It keeps a checkpoint in the folder that it is given,
resumes from one that is there, and writes weights.json there at the end.
"""

import argparse
import json
import os
import signal
from pathlib import Path

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

STEPS = 60
BATCH = 32
CHECKPOINT_EVERY = 10


def batch(step: int) -> tuple[torch.Tensor, torch.Tensor]:
    inputs = torch.randn(BATCH, 4, generator=torch.Generator().manual_seed(step))
    return inputs, (inputs[:, :1] - 2 * inputs[:, 1:2]).tanh() + inputs[:, 2:3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hang-at", type=int, help="the step at which rank 2 waits to be killed, unless it resumed")
    arguments = parser.parse_args()
    checkpoint = arguments.folder / "checkpoint.pt"

    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
    optimizer = torch.optim.SGD(network.parameters(), lr=0.05, momentum=0.9)
    first = 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        first = state["step"]

    model: nn.Module = network
    rank, ranks = 0, 1
    if "WORLD_SIZE" in os.environ:
        distributed.init_process_group("gloo")
        rank, ranks = distributed.get_rank(), distributed.get_world_size()
        model = DistributedDataParallel(network)
    print(f"from step {first} on {os.environ.get('NM_HOST')}")

    for step in range(first, STEPS):
        if step == arguments.hang_at and rank == 2 and first == 0:
            print(f"process {os.getpid()} hangs")
            signal.pause()
        inputs, targets = batch(step)
        optimizer.zero_grad()
        loss = (model(inputs[rank::ranks]) - targets[rank::ranks]).square().mean()
        loss.backward()
        optimizer.step()
        if rank == 0 and (step + 1) % CHECKPOINT_EVERY == 0:
            unfinished = checkpoint.with_suffix(".tmp")
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step + 1}
            torch.save(state, unfinished)
            unfinished.replace(checkpoint)

    if rank == 0:
        inputs, targets = batch(STEPS)
        loss = (network(inputs) - targets).square().mean()
        weights = nn.utils.parameters_to_vector(network.parameters())
        (arguments.folder / "weights.json").write_text(json.dumps({"loss": loss.item(), "weights": weights.tolist()}))
    if ranks > 1:
        distributed.barrier()
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
