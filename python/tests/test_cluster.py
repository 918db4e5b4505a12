import json
import os
import signal
import subprocess
import sys
import urllib.request
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest

import heddle


def written_settings(cluster: heddle.LocalCluster) -> dict[str | None, str | None]:
    properties = (p for file in cluster.conf_dir.glob("*-site.xml") for p in ElementTree.parse(file).iter("property"))
    return {p.findtext("name"): p.findtext("value") for p in properties}


def test_the_binary_is_no_script() -> None:
    assert heddle.binary() == Path(sys.prefix, "bin/heddle").resolve()
    assert not heddle.binary().read_bytes().startswith(b"#!")


def test_containers_get_this_python_without_activation(monkeypatch: pytest.MonkeyPatch, temp: Path) -> None:
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setenv("HADOOP_CONF_DIR", "/a/real/cluster")
    with heddle.LocalCluster(nodes=2) as cluster:
        command = ["heddle", "run", "--name", "prefix", "--", "python3", "-c", "import sys; print(sys.prefix)"]
        assert subprocess.check_output(command, env=cluster.env, text=True) == sys.prefix + "\n"
        assert [(a.name, a.final_status) for a in cluster.applications()] == [("prefix", "SUCCEEDED")]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(cluster.url + "/ws/v1/cluster/metrics") as answer:
            assert json.load(answer)["clusterMetrics"]["activeNodes"] == 2
    assert list(temp.iterdir()) == []
    cluster.stop()
    with pytest.raises(heddle.HeddleError, match="has stopped"):
        cluster.applications()


def test_spark_finds_a_python_whose_path_has_a_blank(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    (tmp_path / "my env").symlink_to(sys.prefix)
    monkeypatch.delenv("PYSPARK_PYTHON", raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "my env/bin/python"))
    with heddle.LocalCluster() as cluster:
        command = "$PYSPARK_PYTHON -c 'import sys; print(sys.prefix)'"  # unquoted, as in find-spark-home
        assert subprocess.check_output(command, shell=True, env=cluster.env, text=True) == sys.prefix + "\n"


def test_values_are_written_as_hadoop_reads_them() -> None:
    with heddle.LocalCluster(settings={"a.on": True, "a.size": 3, "a.list": ["x y", Path("/z")]}) as cluster:
        assert written_settings(cluster).items() >= {"a.on": "true", "a.size": "3", "a.list": "x y,/z"}.items()
    with pytest.raises(TypeError, match="a.size must be"):
        heddle.LocalCluster(settings={"a.size": None})  # type: ignore[dict-item]


def test_a_secret_is_on_no_command_line() -> None:
    with heddle.LocalCluster(settings={"a.password": "open sesame"}) as cluster:
        assert written_settings(cluster)["a.password"] == "open sesame"
        assert "sesame" not in repr(cluster._process.args)
        assert "open sesame" not in cluster.env.values()


def test_a_failed_start_gives_the_cause(temp: Path) -> None:
    with pytest.raises(heddle.HeddleError, match=r"did not start: .*memory-mb.*lots"):
        heddle.LocalCluster(settings={"yarn.nodemanager.resource.memory-mb": "lots"})
    assert list(temp.iterdir()) == []


def test_a_warning_that_is_raised_stops_the_cluster(temp: Path) -> None:
    with warnings.catch_warnings(), pytest.raises(heddle.ClusterWarning, match="yarn.resourcemanager.hostname"):
        warnings.simplefilter("error")
        heddle.LocalCluster(settings={"yarn.resourcemanager.hostname": "elsewhere"})
    assert list(temp.iterdir()) == []


def test_stop_reports_a_crash() -> None:
    cluster = heddle.LocalCluster()
    cluster._process.send_signal(signal.SIGKILL)
    with pytest.raises(heddle.HeddleError, match="status -9"):
        cluster.stop()


def test_activate_is_undone_and_spares_other_clusters() -> None:
    before = dict(os.environ)
    with heddle.LocalCluster() as first, first.activate():
        assert os.environ["HADOOP_CONF_DIR"] == str(first.conf_dir)
        client = subprocess.Popen(["sleep", "600"])
        second = heddle.LocalCluster()
    with second:
        assert client.wait(60) == -signal.SIGTERM
        assert second.applications() == []
    assert os.environ == before
