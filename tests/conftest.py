"""No test can reach the machine's own home, Claude settings, keys or endpoint."""

import os

import pytest
from hypothesis import HealthCheck, settings

from hardwon.model.scripted import ScriptedModel
from support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
    max_examples=60,
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--every-write", action="store_true", help="Kill the worker at each write, not at a sample."
    )


@pytest.fixture(autouse=True)
def world(tmp_path):
    """Replaces this process's environment, which the SDK and every subprocess inherit."""
    outside = dict(os.environ)
    with ScriptedModel() as model:
        world = World(tmp_path, model)
        os.environ.clear()
        os.environ.update(world.env)
        try:
            yield world
        finally:
            world.stop_background()
            os.environ.clear()
            os.environ.update(outside)
