"""An accepted routine in the real binary. Only the model's replies are scripted."""

import asyncio

import pytest
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

from hardwon.hosts.claude_code import built_in
from hardwon.memory.skills import slug
from hardwon.model.host import claude_binary
from support.world import PLUGIN

STEP = "from the template"


def in_one_session(world, *prompts):
    """The menu that each prompt's turn began with, and what the model was sent during it."""

    async def run():
        plugins = [{"type": "local", "path": str(PLUGIN)}]
        options = ClaudeAgentOptions(
            cwd=world.repo, cli_path=claude_binary(), plugins=plugins, setting_sources=["project"]
        )
        async with ClaudeSDKClient(options) as client:
            return [await turn(client, prompt) for prompt in prompts]

    async def turn(client, prompt):
        world.model.requests.clear()
        if prompt.startswith("/ship"):
            await asyncio.sleep(5)  # The host takes up to three seconds to see a new file.
        await client.query(prompt)
        data = [getattr(message, "data", {}) async for message in client.receive_response()]
        menu = [name for one in data for name in one.get("slash_commands", [])]
        return menu, "".join(request.text for request in world.model.requests)

    return asyncio.run(run())


@pytest.mark.parametrize("has_skills", [True, False])
def test_it_is_in_the_menu_and_runs_and_is_in_no_request_before(world, project, has_skills):
    if has_skills:
        (other := world.repo / ".claude/skills/other").mkdir(parents=True)
        (other / "SKILL.md").write_text("Something else.")
    world.hardwon("learn")
    world.configure(learn=False)

    reload = [] if has_skills else ["/reload-skills"]  # A terminal session needs none.

    before, _, accepting, *_, ordinary, used = in_one_session(
        world,
        "Hello",
        "/hardwon:review",
        "/hardwon:accept",
        *reload,
        "What now?",
        "/ship Round the tax",
    )

    assert "ship" not in before[0] and "ship" in used[0]
    assert not accepting[1] and "What now?" in ordinary[1]
    assert STEP not in ordinary[1] and "open a pull request" not in ordinary[1]
    assert STEP in used[1] and "overrules these steps: Round the tax" in used[1]
    assert world.json("status")["commands"] == {"ship": 1}
    assert {name for name in before[0] if name == slug(name)} <= {"other", *built_in.COMMANDS}


def test_a_teammate_with_no_plugin_has_it(world, project):
    world.hardwon("learn")
    world.hardwon("accept")
    world.commit()
    world.git("clone", "--quiet", world.repo, clone := world.folder / "clone")

    world.claude("Hello", plugin=None, cwd=clone)
    assert "open a pull request" not in world.model.requests[-1].text
    world.claude("/ship", plugin=None, cwd=clone)
    assert STEP in world.model.requests[-1].text
