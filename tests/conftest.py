"""No test can reach the machine's own home, Claude settings, keys or endpoint."""

import os
from contextlib import ExitStack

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
def isolated(tmp_path):
    """Replaces this process's environment, which the SDK and every subprocess inherit."""
    outside, world = dict(os.environ), World(tmp_path)
    os.environ.clear()
    os.environ.update(world.env)
    yield world
    os.environ.clear()
    os.environ.update(outside)


@pytest.fixture
def world(isolated, request):
    """With a scripted model on loopback, unless the test is marked `no_model`."""
    with ExitStack() as stack:
        if not request.node.get_closest_marker("no_model"):
            isolated.model = stack.enter_context(ScriptedModel())
            for env in (isolated.env, os.environ):
                env["ANTHROPIC_BASE_URL"] = isolated.model.url
        stack.callback(isolated.stop_background)
        yield isolated
