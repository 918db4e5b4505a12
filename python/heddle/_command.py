"""Finds and runs the heddle binary that was installed with this package."""

import functools
import importlib.metadata
import subprocess
from pathlib import Path

# Bounds each wait for the binary, in seconds. It is there to end a hang.
TIMEOUT = 60


class HeddleError(Exception):
    """A cluster or a command has failed. The message gives the cause."""


@functools.cache
def binary() -> Path:
    """Returns the path of the heddle binary, which need not be on PATH."""
    beside = Path(__file__).parent.parent / "bin/heddle"  # after pip install --target, whose record is wrong
    recorded = (
        Path(file.locate())
        for distribution in importlib.metadata.distributions(name="heddle")
        for file in distribution.files or []
        if file.name == "heddle"
    )
    for path in (beside, *recorded):
        if path.is_file():
            return path.resolve()
    raise HeddleError("the heddle binary is missing from this Python environment; install the package again")


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs the binary to its end, and captures its output."""
    command = [binary(), *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise HeddleError(f"heddle {arguments[0]} did not end in {TIMEOUT} s") from None
