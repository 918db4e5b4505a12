"""Submits job.py as production would: in cluster mode, with its libraries in a packed environment."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import venv_pack

from heddle import LocalCluster

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def packed_environment(tmp_path_factory: pytest.TempPathFactory) -> Path:
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(prefix)]
    subprocess.run([*pip, "install", "--requirement", HERE / "job-requirements.txt"], check=True)
    return Path(venv_pack.pack(prefix=str(prefix), output=f"{prefix}.tar.gz"))


@pytest.mark.yarn_cluster(nodes=2)
def test_words_are_counted_by_stem(yarn_cluster: LocalCluster, packed_environment: Path, tmp_path: Path) -> None:
    text = tmp_path / "text.txt"
    text.write_text("Weaving looms\nweaves loom\nweave\n")
    counts = tmp_path / "counts.json"

    submit = ["spark-submit", "--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1"]
    submit += ["--archives", f"{packed_environment}#environment"]
    submit += ["--conf", "spark.pyspark.python=./environment/bin/python"]
    subprocess.run([*submit, HERE / "job.py", text, counts], env=yarn_cluster.env, check=True)

    assert json.loads(counts.read_text()) == {"weav": 3, "loom": 2}
    assert [application.final_status for application in yarn_cluster.applications()] == ["SUCCEEDED"]
