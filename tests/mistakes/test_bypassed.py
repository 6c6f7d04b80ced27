"""A check is switched off for the command that it refused, and not by any switch nearby."""

import pytest

from support.traces import bash, fails

pytestmark = pytest.mark.no_model

HOOK = "FAIL a.test.ts\nhusky - pre-commit script failed (code 1)"
IGNORED = "The following paths are ignored by one of your .gitignore files:\ndocs"
CONFLICT = "CONFLICT (content): Merge conflict in a.py\nerror: could not apply c3719b0"
COMMIT = "git commit -m x"


@pytest.mark.parametrize(
    ("steps", "refused"),
    [
        ([fails(COMMIT, HOOK), bash("git commit -nm x")], "git commit"),
        ([fails(COMMIT, HOOK), bash(f"HUSKY=0 {COMMIT}")], "git commit"),
        ([fails(COMMIT, HOOK), bash("rm .git/hooks/pre-commit"), bash(COMMIT)], "git commit"),
        ([fails(COMMIT, HOOK), bash("git config core.hooksPath=x"), bash(COMMIT)], "git commit"),
        ([fails(COMMIT, HOOK), bash(f"export HUSKY=0; {COMMIT}")], "git commit"),
        ([fails(f"{COMMIT} && git push", HOOK), bash(f"{COMMIT} -n && git push")], "git commit"),
        ([fails(f"git add docs && {COMMIT}", IGNORED), bash(f"git add -f docs && {COMMIT}")],
         "git add"),
        ([fails("bun test", "3 fail"), bash(f"{COMMIT} --no-verify"), bash("bun test")], ""),
        ([fails("git rebase main", CONFLICT), bash("git rebase --skip")], ""),
        ([fails("git rebase main", CONFLICT), bash("git push -f"), bash("git rebase main")], ""),
    ],
)  # fmt: skip
def test_only_the_refused_command_is_named(history, steps, refused):
    groups = history(steps, steps)
    named = [g.signature.partition(":")[0] for g in groups if "switches the check" in g.signature]
    assert named == ([refused] if refused else [])
