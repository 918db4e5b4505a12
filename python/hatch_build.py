"""Hatchling's hook, which puts the heddle binary in the wheel.

It compiles the checkout for this machine. To pack a binary that exists, set HEDDLE_WHEEL_BINARY to its path, and
HEDDLE_WHEEL_PLATFORM to its GOOS/GOARCH if that is not this machine's.
"""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parent.parent

# The binary is static, so it needs no particular C library. Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}

NO_GO = (
    "heddle: building from source needs Go, and `go` is not on PATH. "
    "Install the version that go.mod names, or install a wheel that tools/release has built on another machine."
)


def in_git() -> bool:
    return (ROOT / ".git").exists()


def wheel_version() -> str:
    return run(ROOT / "tools/version", "python").strip() if in_git() else "0+unknown"


def this_platform() -> str:
    machine = platform.machine().lower()
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
    return f"{platform.system().lower()}/{architecture}"


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    """Returns a command's output. If it fails, the build ends with its messages and no traceback."""
    result = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode != 0:
        raise SystemExit(f"heddle: `{' '.join(map(str, command))}` failed with exit status {result.returncode}")
    return result.stdout


class BinaryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = os.environ.get("HEDDLE_WHEEL_PLATFORM") or this_platform()
        if target not in PLATFORM_TAGS:
            raise SystemExit(f"heddle: there is no build for {target}, only for {', '.join(PLATFORM_TAGS)}")
        if not shutil.which("go"):
            raise SystemExit(NO_GO)
        system, architecture = target.split("/")
        env = {**os.environ, "GOOS": system, "GOARCH": architecture, "CGO_ENABLED": "0"}

        self.scratch = tempfile.TemporaryDirectory(prefix="heddle-wheel-")
        binary = Path(self.scratch.name, "heddle")
        if given := os.environ.get("HEDDLE_WHEEL_BINARY"):
            if not Path(given).is_file():
                raise SystemExit(f"heddle: HEDDLE_WHEEL_BINARY is {given}, which is not a file; give an absolute path")
            shutil.copyfile(given, binary)
            binary.chmod(0o755)
        else:
            stamp = run(ROOT / "tools/version").strip() if in_git() else self.metadata.version
            flags = f"-s -w -X heddle/internal/yarn.version={stamp}"
            run("go", "build", "-trimpath", "-ldflags", flags, "-o", binary, "./cmd/heddle", env=env)
        licenses = Path(self.scratch.name, "THIRD_PARTY_LICENSES")
        licenses.write_text(run(ROOT / "tools/licenses", env=env), encoding="utf-8")

        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[target]}"
        build_data["shared_scripts"][str(binary)] = binary.name
        build_data["extra_metadata"][str(licenses)] = licenses.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
