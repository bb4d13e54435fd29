import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """RLlib leaves a folder in the home folder for every algorithm that is built."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield
