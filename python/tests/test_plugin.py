import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pytest

HELPERS = """
import json, subprocess, pytest

def heddle(cluster, *words):
    return subprocess.run(["heddle", *words], env=cluster.env, capture_output=True, text=True).stdout

def sizes(cluster):
    return [node["size"]["memory-mb"] for node in json.loads(heddle(cluster, "node", "-list", "--json"))]

def memory(mb):
    return {"yarn.nodemanager.resource.memory-mb": mb}
"""


def write(pytester: pytest.Pytester, source: str) -> None:
    pytester.makepyfile(helpers=HELPERS, test_it=source)


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_under(temp: Path) -> list[str]:
    """Lists the processes whose environment names a directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(temp) in (process / "environ").read_bytes():
                found.append(process.name)
    return found


def test_each_way_to_give_options(pytester: pytest.Pytester, temp: Path) -> None:
    pytester.makeini("[pytest]\nyarn_nodes = 2\nyarn_settings =\n  yarn.nodemanager.resource.memory-mb = 1024")
    write(
        pytester,
        """
        from helpers import *

        seen = []

        @pytest.fixture(scope="session")
        def dependent(yarn_cluster):
            return yarn_cluster

        @pytest.mark.parametrize("turn", [1, 2])
        def test_shared(yarn_cluster, dependent, turn):
            seen.append(yarn_cluster)
            assert yarn_cluster is seen[0]
            assert sizes(yarn_cluster) == [1024] * 2

        @pytest.mark.yarn_cluster(nodes=3)
        class TestMarked:
            def test_class(self, dependent):
                assert sizes(dependent) == [1024] * 3
                assert not seen[0].directory.exists()

            @pytest.mark.yarn_cluster(settings=memory(2048))
            def test_merged(self, yarn_cluster):
                assert sizes(yarn_cluster) == [2048] * 3

            @pytest.mark.parametrize("yarn_cluster", [1, {"nodes": 1}], indirect=True)
            def test_indirect(self, yarn_cluster):
                assert sizes(yarn_cluster) == [1024]

        @pytest.mark.parametrize("n", [pytest.param(4, marks=pytest.mark.yarn_cluster(nodes=4)), 2])
        def test_marked_parameter(request, n):
            assert sizes(request.getfixturevalue("yarn_cluster")) == [1024] * n
        """,
    )
    pytester.runpytest_subprocess("--strict-markers", "-Werror").assert_outcomes(passed=8)
    assert list(temp.glob("heddle-*")) == []


def test_function_scope(pytester: pytest.Pytester) -> None:
    write(
        pytester,
        """
        from helpers import *

        @pytest.mark.parametrize("turn", [1, 2])
        def test_fresh(yarn_cluster, turn):
            heddle(yarn_cluster, "run", "--", "true")
            assert len(yarn_cluster.applications()) == 1
        """,
    )
    pytester.runpytest_subprocess("-o", "yarn_scope=function").assert_outcomes(passed=2)


def test_bad_options_fail_their_test_alone(pytester: pytest.Pytester) -> None:
    write(
        pytester,
        """
        from helpers import *

        @pytest.mark.yarn_cluster(settings=memory("lots"))
        def test_value(yarn_cluster): pass

        @pytest.mark.yarn_cluster(node=2)
        def test_name(yarn_cluster): pass

        @pytest.mark.yarn_cluster(2)
        def test_positional(yarn_cluster): pass

        def test_next(yarn_cluster): pass
        """,
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(errors=3, passed=1)
    result.stdout.fnmatch_lines(["*did not start*memory-mb*lots*", "*'node' is not one of nodes*", "*only keywords*"])


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_a_failure_has_its_own_logs(pytester: pytest.Pytester, flags: list[str]) -> None:
    write(
        pytester,
        """
        from helpers import *

        pytestmark = pytest.mark.yarn_cluster(settings={"yarn.resourcemanager.connect.max-wait.ms": 0})

        def break_an_am(cluster, name):
            address = "yarn.resourcemanager.scheduler.address=127.0.0.1:0"  # nothing can listen there
            heddle(cluster, "run", "--name", name, "-D", address, "--", "true")

        def test_expected(yarn_cluster):
            break_an_am(yarn_cluster, "earlier")

        def test_unexpected(yarn_cluster):
            heddle(yarn_cluster, "run", "--name", "fine", "--", "true")
            heddle(yarn_cluster, "run", "--name", "slow", "--detach", "--", "sleep", "600")
            break_an_am(yarn_cluster, "mine")
            assert False
        """,
    )
    result = pytester.runpytest_subprocess(*flags)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        ["-* YARN * (slow) is *", "-* YARN * (mine) failed -*", "==> *stderr <==", "*register*"]
    )
    result.stdout.no_fnmatch_line("*(earlier)*")
    result.stdout.no_fnmatch_line("*(fine)*")


def test_a_failure_under_a_mock_does_not_end_the_run(pytester: pytest.Pytester) -> None:
    write(
        pytester,
        """
        from helpers import *
        from unittest.mock import Mock

        def test_first(yarn_cluster): pass

        def test_unrelated(monkeypatch):
            monkeypatch.setattr(subprocess, "run", Mock(return_value=Mock(returncode=0)))
            assert False

        def test_last(yarn_cluster): pass
        """,
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=2, failed=1)


def test_an_old_pytest_runs_the_other_tests(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(old="import pytest; pytest.__version__ = '6.2.5'; del pytest.StashKey")
    write(pytester, "def test_plain(): pass\ndef test_cluster(yarn_cluster): pass")
    result = pytester.runpytest_subprocess("-p", "old")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*needs pytest 7 or later, and this is 6.2.5"])


@pytest.mark.parametrize(("flags", "kill"), [([], os.kill), ([], os.killpg), (["-n", "1"], os.kill)])
def test_sigkill_leaves_nothing(
    pytester: pytest.Pytester, temp: Path, flags: list[str], kill: Callable[[int, int], None]
) -> None:
    write(
        pytester,
        """
        from helpers import *

        def test_hangs(yarn_cluster, request):
            subprocess.Popen(["sleep", "600"], env=yarn_cluster.env)
            heddle(yarn_cluster, "run", "--", "sh", "-c", 'touch "$0/started"; sleep 600', request.path.parent)
        """,
    )
    command = [sys.executable, "-m", "pytest", f"--basetemp={pytester.path}/base", *flags]
    with subprocess.Popen(command, start_new_session=True) as process:
        wait_until((pytester.path / "started").exists)
        assert list(temp.iterdir()) and len(processes_under(temp)) > 4
        kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not processes_under(temp))
    assert list(temp.iterdir()) == []
