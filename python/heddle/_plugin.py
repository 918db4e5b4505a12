"""The yarn_cluster fixture, and the logs that are attached to failed tests."""

from collections.abc import Generator, Iterator, Mapping
from typing import Any, Literal

import pytest

from heddle._cluster import Application, LocalCluster, running
from heddle._command import HeddleError

NAME = "yarn_cluster"
OPTIONS = ("nodes", "racks", "settings", "conf", "directory")
ENDED = ("FINISHED", "FAILED", "KILLED")

_current_test = pytest.StashKey[pytest.Item]()
_started = pytest.StashKey[float]()
# The live fixture, with the markers that it was started under.
_live = pytest.StashKey[tuple["pytest.FixtureDef[Any]", Any, list[pytest.Mark]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    number: Literal["int", "string"] = "int" if pytest.version_tuple[:2] >= (8, 4) else "string"
    parser.addini("yarn_nodes", "the number of nodes of yarn_cluster", type=number, default=1)
    parser.addini("yarn_racks", "the number of racks of yarn_cluster", type=number, default=1)
    parser.addini("yarn_settings", "Hadoop's properties for yarn_cluster, as lines of name=value", type="linelist")
    parser.addini("yarn_conf", "a directory of Hadoop's XML files for yarn_cluster, relative to this file")
    parser.addini("yarn_scope", "the scope of yarn_cluster, such as function", default="session")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{NAME}({', '.join(OPTIONS)}): the cluster that the {NAME} fixture starts")


def _scope(fixture_name: str, config: pytest.Config) -> Any:  # noqa: ANN401 (pytest does not export the type)
    return config.getini("yarn_scope")


@pytest.fixture(scope=_scope)
def yarn_cluster(request: pytest.FixtureRequest) -> Iterator[LocalCluster]:
    """A real YARN cluster on this machine, with `env` for subprocesses, `conf_dir` and `url`.

    Tests share it until one asks for another, as with @pytest.mark.yarn_cluster(nodes=2, settings={...}).
    """
    try:
        cluster = LocalCluster(**_options(request))
    except (HeddleError, TypeError, ValueError) as error:
        raise pytest.fail.Exception(f"{NAME}: {error}", pytrace=False) from None
    with cluster:
        yield cluster


def _markers(test: pytest.Item) -> list[pytest.Mark]:
    """Returns a test's markers, with the closest last."""
    return list(test.iter_markers(NAME))[::-1]


def _options(request: pytest.FixtureRequest) -> dict[str, Any]:
    """Merges the configuration file, the markers and an indirect parameter, each on top of the one before."""
    layers = [_ini_options(request.config)]
    for marker in _markers(request.config.stash[_current_test]):
        if marker.args:
            raise TypeError("the marker takes only keywords, as in nodes=2")
        layers.append(marker.kwargs)
    parameter = getattr(request, "param", {})
    layers.append({"nodes": parameter} if isinstance(parameter, int) else parameter)

    options: dict[str, Any] = {"settings": {}}
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise TypeError(f"a parameter must be a number of nodes or a dict, as in {{'nodes': 2}}, not {layer!r}")
        for name, value in layer.items():
            if name not in OPTIONS:
                raise TypeError(f"{name!r} is not one of {', '.join(OPTIONS)}; Hadoop's properties go in settings")
            if name == "settings" and not isinstance(value, Mapping):
                raise TypeError(f"settings must be a dict of Hadoop's properties, not {type(value).__name__}")
            options[name] = {**options[name], **value} if name == "settings" else value
    return options


def _ini_options(config: pytest.Config) -> Mapping[str, Any]:
    settings = {}
    for line in config.getini("yarn_settings"):
        name, equals, value = line.partition("=")
        if not equals:
            raise ValueError(f"yarn_settings has the line {line!r}; write name=value")
        settings[name.strip()] = value.strip()
    options = {"nodes": config.getini("yarn_nodes"), "racks": config.getini("yarn_racks"), "settings": settings}
    if conf := config.getini("yarn_conf"):
        options["conf"] = (config.inipath.parent if config.inipath else config.invocation_params.dir) / conf
    return options


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef: "pytest.FixtureDef[Any]", request: pytest.FixtureRequest) -> None:
    if fixturedef.argname == NAME and fixturedef.func.__module__ == __name__:
        stash = request.config.stash
        stash[_live] = (fixturedef, request, _markers(stash[_current_test]))
        request.addfinalizer(lambda: stash.__delitem__(_live))


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Tears down the cluster and its dependent fixtures, if it was started under other markers than this test has.

    pytest does the same by itself when an indirect parameter changes.
    """
    stash = item.config.stash
    stash[_current_test] = item
    if _live in stash:
        fixture, request, live_markers = stash[_live]
        if _markers(item) != live_markers:
            fixture.finish(request)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    if call.when == "setup":
        item.stash[_started] = call.start
    report: pytest.TestReport = (yield).get_result()
    if report.failed:
        for cluster in running:
            try:
                report.sections.extend(_sections(cluster, item.stash.get(_started, call.start)))
            except Exception as error:  # the test's mocks are still in place, and an error here would end the whole run
                report.sections.append((f"YARN cluster {cluster.url}", f"Cannot list its applications: {error}"))


def _sections(cluster: LocalCluster, since: float) -> Iterator[tuple[str, str]]:
    """Describes the applications that were submitted since a time, and have failed or are still waiting or running."""
    for application in cluster.applications():
        if application.submitted.timestamp() < since:
            continue
        title = f"YARN {application.id} ({application.name})"
        if application.failed:
            yield f"{title} failed", _explain(cluster, application)
        elif application.state not in ENDED:
            yield f"{title} is {application.state}", application.diagnostics or "It had not ended when the test failed."


def _explain(cluster: LocalCluster, application: Application) -> str:
    try:
        logs = cluster.am_logs(application.id)
    except HeddleError as error:
        logs = f"No logs of its ApplicationMaster: {str(error).splitlines()[-1]}"
    return f"{application.diagnostics.strip()}\n\n{logs}".strip()
