"""The entry point, which every pytest in this environment loads. One that is too old must still run its other tests."""

import pytest

if int(pytest.__version__.partition(".")[0]) >= 7:
    pytest_plugins = ["heddle._plugin"]
else:

    @pytest.fixture(scope="session")
    def yarn_cluster() -> None:
        pytest.fail(f"yarn_cluster needs pytest 7 or later, and this is {pytest.__version__}", pytrace=False)
