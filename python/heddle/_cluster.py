"""A cluster that is a child process: `heddle local --json --die-with-parent`."""

import contextlib
import json
import os
import re
import selectors
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

from heddle._command import TIMEOUT, HeddleError, binary, run

StrPath: TypeAlias = str | os.PathLike[str]
SettingValue: TypeAlias = StrPath | bool | int | float | Sequence[StrPath]

SECRET_NAME = re.compile(r"secret|password|passwd|token|credential|auth$|\.key", re.IGNORECASE)
WARNING_PREFIX = "heddle local: warning: "

# The logs of Spark, MapReduce, Flink, Tez and the launch itself. launch_container.sh may hold secrets.
AM_LOGS = r"^(stdout|stderr|syslog.*|.*\.(stdout|stderr|log|err)|(job|task)manager\.out)$"
# One file in the output of `heddle logs`, which has Hadoop's format.
LOG_FRAME = re.compile(r"^LogType:([^\n]+)\n.*?^LogContents:\n(.*?)End of LogType:\1", re.MULTILINE | re.DOTALL)

# The clusters of this process that have not been stopped, for the pytest plug-in.
running: list["LocalCluster"] = []


class ClusterWarning(UserWarning):
    """A cluster has started, but does not honour a setting."""


@dataclass(frozen=True)
class Application:
    """An application as the ResourceManager reports it."""

    id: str
    name: str
    queue: str
    state: str
    final_status: str
    diagnostics: str
    submitted: datetime

    @property
    def failed(self) -> bool:
        """Whether the cluster or its own ApplicationMaster says that it has failed."""
        return "FAILED" in (self.state, self.final_status)


class LocalCluster:
    """A YARN cluster on loopback, which is ready when the constructor returns.

    It ends at stop(), at the end of a `with` block, or with this process, even if that is killed.

    Args:
        nodes: The number of NodeManagers.
        racks: The number of racks that they are spread over.
        settings: Hadoop's properties, on top of the cluster's own and those in conf.
        conf: A directory of Hadoop's XML files, such as capacity-scheduler.xml.
        directory: Where to keep the history and the logs. The default is temporary.
    """

    url: str
    """The ResourceManager's pages and REST API."""
    conf_dir: Path
    """The configuration for clients."""
    directory: Path
    """All of the cluster's files."""
    log_file: Path
    """The daemons' log."""

    def __init__(
        self,
        *,
        nodes: int = 1,
        racks: int = 1,
        settings: Mapping[str, SettingValue] | None = None,
        conf: StrPath | None = None,
        directory: StrPath | None = None,
    ) -> None:
        overrides, secrets = _overrides({} if settings is None else settings)
        command = [str(binary()), "local", "--json", "--die-with-parent", f"--nodes={nodes}", f"--racks={racks}"]
        if conf is not None:
            command.append(f"--conf={os.fspath(conf)}")
        if directory is not None:
            command.append(f"--dir={os.fspath(directory)}")
        env = _python_environment() | secrets
        env.pop("HEDDLE_LOCAL_CLIENT", None)  # or it would end with a cluster that is activated

        self._stderr = tempfile.TemporaryFile()  # it has no name, so no kill leaves it behind
        self._process = subprocess.Popen(
            command + overrides,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            start_new_session=True,  # Ctrl-C is for Python to handle, as in a debugger or a notebook
        )
        try:
            ready = self._await_ready()
            for line in self._messages().splitlines():
                if line.startswith(WARNING_PREFIX):
                    warnings.warn(line.removeprefix(WARNING_PREFIX), ClusterWarning, stacklevel=2)
        except BaseException:
            self._terminate()
            raise
        self.url = ready["url"]
        self.conf_dir = Path(ready["confDir"])
        self.directory = Path(ready["dir"])
        self.log_file = Path(ready["logFile"])
        self._variables: dict[str, str] = ready["env"]
        running.append(self)

    def __repr__(self) -> str:
        return f"<LocalCluster {getattr(self, 'url', 'starting')}>"

    def __enter__(self) -> "LocalCluster":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def env(self) -> dict[str, str]:
        """A new copy of this process's environment, with all that a client needs to use the cluster.

        Its PATH begins with this Python's programs. A process that is started with it ends with the cluster.
        """
        return _python_environment() | self._variables

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        """Puts env in os.environ for a `with` block, for a client in this process, such as a SparkSession."""
        changes = {name: value for name, value in self.env.items() if os.environ.get(name) != value}
        before = {name: os.environ[name] for name in changes if name in os.environ}
        os.environ.update(changes)
        try:
            yield
        finally:
            for name in changes:
                os.environ.pop(name, None)
            os.environ.update(before)

    def applications(self) -> list[Application]:
        """Lists the applications, running and ended, oldest first."""
        result = self._run("application", "-list", "-appStates", "ALL", "--json")
        if result.returncode != 0:
            raise HeddleError(result.stderr.strip())
        return sorted(map(_application, json.loads(result.stdout)), key=lambda a: (a.submitted, a.id))

    def am_logs(self, application_id: str, *, tail: int = 16384) -> str:
        """Returns the last `tail` bytes of each log of an application's latest ApplicationMaster, under headings."""
        selection = ("-am", "-1", "-log_files_pattern", AM_LOGS, "-size", str(-tail))
        result = self._run("logs", "-applicationId", application_id, *selection)
        if not result.stdout:
            raise HeddleError(result.stderr.strip() or f"{application_id} has no logs")
        logs = sorted(LOG_FRAME.findall(result.stdout))  # stdout comes after stderr, and has Python's traceback
        return "\n".join(f"==> {name} <==\n{text.rstrip()}\n" for name, text in logs if text.strip())

    def stop(self) -> None:
        """Ends the cluster, its containers and its clients, and removes its temporary files. It may be repeated.

        Raises:
            HeddleError: The cluster had failed, or did not stop cleanly.
        """
        if self not in running:
            return
        running.remove(self)
        messages = self._terminate()
        if self._process.returncode != 0:
            raise HeddleError(f"the cluster ended with status {self._process.returncode}:\n{messages}")

    def _run(self, command: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        if self._process.poll() is not None:
            raise HeddleError(f"the cluster has stopped, with status {self._process.returncode}")
        return run(command, "--conf", self.conf_dir, *arguments)

    def _await_ready(self) -> dict[str, Any]:
        assert self._process.stdout
        with self._process.stdout as stdout, selectors.DefaultSelector() as selector:
            selector.register(stdout, selectors.EVENT_READ)
            if not selector.select(TIMEOUT):
                raise HeddleError(f"the cluster was not ready in {TIMEOUT} s:\n{self._messages()}")
            line = stdout.readline()
        if not line:
            status = self._process.wait(TIMEOUT)
            raise HeddleError(f"the cluster did not start: {self._messages() or f'exit status {status}'}")
        ready: dict[str, Any] = json.loads(line)
        return ready

    def _messages(self) -> str:
        file = self._stderr.fileno()  # its offset is shared with the process, and must not move
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace").strip()

    def _terminate(self) -> str:
        """Waits for the process to end, and returns its messages."""
        with self._stderr:
            self._process.terminate()
            try:
                self._process.wait(TIMEOUT)
            except subprocess.TimeoutExpired:
                self._process.kill()  # its watchdog cleans up
                self._process.wait(TIMEOUT)
            return self._messages()


def _python_environment() -> dict[str, str]:
    """Returns os.environ as it would be if this Python's environment were activated."""
    env = dict(os.environ)
    ours = [sysconfig.get_path("scripts"), str(binary().parent)]
    env["PATH"] = os.pathsep.join(dict.fromkeys(ours + os.get_exec_path()))
    if sys.prefix != sys.base_prefix:
        env["VIRTUAL_ENV"] = sys.prefix
    # Spark's scripts split this variable at blanks. PATH leads to the same program.
    env.setdefault("PYSPARK_PYTHON", Path(sys.executable).name if " " in sys.executable else sys.executable)
    return env


def _overrides(settings: Mapping[str, SettingValue]) -> tuple[list[str], dict[str, str]]:
    """Returns the flags for settings, and variables for the secret ones, since every user can read a command line."""
    if not isinstance(settings, Mapping):
        raise TypeError(f"settings must be a dict of Hadoop's properties, not {type(settings).__name__}")
    flags: list[str] = []
    secrets: dict[str, str] = {}
    for name, value in settings.items():
        if not isinstance(name, str) or not name or "=" in name:
            raise ValueError(f"{name!r} is not the name of a setting")
        text = _format(name, value)
        if text and SECRET_NAME.search(name):
            variable = f"HEDDLE_SETTING_{len(secrets)}"
            secrets[variable] = text
            text = f"${{env.{variable}}}"
        flags += ["-D", f"{name}={text}"]
    return flags, secrets


def _format(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple):
        return ",".join(_format(name, item) for item in value)
    raise TypeError(f"{name} must be a string, number, bool, path or list, not {type(value).__name__}")


def _application(report: dict[str, Any]) -> Application:
    whole, _, fraction = report["started"].removesuffix("Z").partition(".")
    return Application(
        id=report["id"],
        name=report["name"],
        queue=report["queue"],
        state=report["state"],
        final_status=report["finalStatus"],
        diagnostics=report["diagnostics"],
        submitted=datetime.fromisoformat(f"{whole}.{fraction:0<6.6}+00:00"),  # the only form that Python 3.10 reads
    )
