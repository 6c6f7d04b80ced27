import os
from pathlib import Path

from hardwon.disk import locations


def test_every_test_runs_in_an_environment_built_from_nothing(world, tmp_path):
    assert set(os.environ) - {"PYTEST_CURRENT_TEST"} == set(world.env)
    for path in (Path.home(), locations.home(), os.environ["CLAUDE_CONFIG_DIR"]):
        assert Path(path).is_relative_to(tmp_path)
    assert os.environ["ANTHROPIC_API_KEY"] == "dummy-key"
    assert os.environ["ANTHROPIC_BASE_URL"].startswith("http://127.0.0.1:")


def test_a_pure_test_is_isolated_too_and_starts_no_server(tmp_path):
    assert Path.home().is_relative_to(tmp_path)
    assert os.environ["ANTHROPIC_BASE_URL"] == "http://model.invalid"
