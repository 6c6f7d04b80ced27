"""A worktree signs in by the main checkout's local settings, as the real binary does."""

import json

from hardwon.model.scripted import say
from hardwon.model.sign_in import of_folder


def test_the_main_checkouts_key_helper_counts_in_a_worktree(world, tmp_path):
    world.git("worktree", "add", "--quiet", str(tmp_path / "side"))
    helper = f"touch '{tmp_path}/asked'; echo dummy"
    (world.repo / ".claude").mkdir(exist_ok=True)
    (world.repo / ".claude/settings.local.json").write_text(json.dumps({"apiKeyHelper": helper}))
    world.model.script = lambda request: say("Done.")

    world.claude("Hello", cwd=tmp_path / "side", plugin=None)

    assert (tmp_path / "asked").exists()
    assert of_folder(tmp_path / "side") == {"apiKeyHelper": helper}
