import pytest

from hardwon.ageing.dead_references import Repository
from hardwon.audit.audit import audit
from hardwon.audit.broken_rules import RecentActions
from hardwon.memory.similarity import repeats
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import impact_log
from hardwon.proposals.retiring import retire
from support.gate import agent, set_up_app, stumble, take
from support.replays import fingerprint, put
from support.traces import bash, edit, prompt, record_session, snapshot, wrong_test_command
from support.upkeep import accepted, ago

INSTRUCTIONS = {
    "CLAUDE.md": "\ufeff# Rules\r\n\r\n@docs/more.md\r\n\r\n- Test with `./check`.\r\n"
    "- Deploy with `tools/deploy.sh`.\r\n- Keep every public function documented.\r\n",
    "docs/more.md": "Keep every public function documented.\n\nSee @absent.md too.\n",
    ".claude/skills/ship/SKILL.md": "---\nname: ship\n---\nTag the release \x1b[2J first.\n",
    "check": "#!/bin/sh\n",
}


def test_it_reads_every_file_rule_by_rule_and_changes_none(world):
    put(world.repo, INSTRUCTIONS)
    put(world.folder / "home é", {".claude/CLAUDE.md": "Notes go in `notes/today.md`.\n"})
    wrong_test_command(world.project, "s1")
    before = fingerprint(world.repo)

    found = world.json("audit")

    rules = {(rule["path"].rpartition("é/")[2], rule["line"]): rule for rule in found["rules"]}
    assert rules["CLAUDE.md", 5]["broken"]["sessions"] == 1
    assert rules["CLAUDE.md", 6]["missing"] == ["tools/deploy.sh"]
    assert rules["docs/more.md", 1]["duplicate_of"] == rules["CLAUDE.md", 7]["id"]
    assert rules[".claude/skills/ship/SKILL.md", 4]["tokens"] == 7
    assert rules[".claude/CLAUDE.md", 1]["findings"] == []
    assert list(found["unread"]) == ["docs/absent.md"]
    typed = {"command_name": "hardwon:audit", "command_args": "--all"}
    shown = world.hook("UserPromptExpansion", **typed)["reason"]
    assert "`tools/deploy.sh` is not found" in shown and "\x1b[2J" not in shown
    assert (fingerprint(world.repo), world.model.requests) == (before, [])

    put(world.repo, {"CLAUDE.md": "A new first rule.\n\n* Test  with `./check`.\n"})
    assert world.json("audit")["rules"][1]["id"] == rules["CLAUDE.md", 5]["id"]
    assert "-Deploy with" in world.project.files().read("wiki/skill-impact.md")


def test_it_fits_a_narrow_screen_and_lists_no_sound_step_of_a_native_skill(world):
    wrong_test_command(world.project, "s1", at=ago(2))
    accepted(world.project, days=1, name="run-the-tests-through-the-wrapper-script")
    wrong_test_command(world.project, "s2")
    gone = ", ".join(f"`tools/step{number}.sh`" for number in range(5))
    put(world.repo, INSTRUCTIONS | {"CLAUDE.local.md": f"To release, go through {gone}.\n"})

    shown = world.hardwon("audit").stdout

    assert max(map(len, shown.splitlines())) <= 74
    assert "step4.sh" in shown and "no findings: 1." in shown and "Tag the release" not in shown


def test_it_says_when_a_retired_skill_is_missed(world):
    wrong_test_command(world.project, "s1")
    accepted(world.project)
    retire(world.project, "a-rule")
    wrong_test_command(world.project, "s2", at=ago(-1))
    assert "skills restore a-rule" in world.hardwon("audit").stdout


def test_a_rule_is_tested_by_replaying_without_it(world):
    lesson = "Always go through the wrapper."
    set_up_app(world)
    stumble(world, "s1", snapshot(take(world)))
    put(world.repo, {"CLAUDE.md": f"- Be brief.\n- {lesson}\n"})
    world.model.script = agent(lambda told: "./check" if lesson in told else "./runtests")
    assert "learn true" in world.hardwon("audit", "--test", "CLAUDE.md:2", code=1).stderr
    assert "no rule 'nope'" in world.hardwon("audit", "--test", "nope", code=1).stderr
    world.configure(learn=True)

    result = world.json("audit", "--test", "CLAUDE.md:2")

    assert (result["verdict"], result["wins"], result["losses"]) == ("checked", 1, 0)
    assert all("Be brief." in request.text for request in world.model.requests)
    assert [rule["verdict"] for rule in world.json("audit")["rules"]] == [None, "checked"]


def test_references(world):
    makefile, package = "lint test: deps\n\techo docs:\n", '{"scripts": {"dev": "vite"}}'
    present = {"Makefile": makefile, "web/package.json": package, "src/app/main.py": ""}
    put(world.repo, present | {".gitignore": "dist/\n", "old/notes.txt": ""})
    world.commit()
    world.git("rm", "-r", "old")
    expected = {
        "Start in `app/main.py`, or `main.py:12`, under `src/`.": [],
        "Run `make test` and `npm run dev`; `dist/app.js` is built.": [],
        "Node.js has `console.log`, and/or `a/b`; see https://example.com/x/y.html.": [],
        "Name them `src/<name>.py` or `src/*.py`, as in `~/notes/x.md`.": [],
        "Never create `src/utils.py`.": [],
        "Logs are written to `.app/logs/`. Name branches `fix/` or `feature/`.": [],
        "It is built on React/Next.js, as of `release/v1.x`.": [],
        "```python\nopen('data/x.csv')\n```": [],
        "```bash\ngit commit -m 'One\ntwo' \\\n  --quiet\n```": [],
        "Read `notes.txt` in `old/`.": ["`notes.txt` is gone", "`old/` is gone"],
        "See [the guide](docs/guide.md).": ["`docs/guide.md` is not found"],
        "`make docs`, `pnpm run e2e`": ["`make docs` is not found", "`pnpm run e2e` is not found"],
        "Never guess; read données/x.md": ["`données/x.md` is not found"],
        "詳細はsrc/app/main.pyを参照": [],
        "Run `frobnicate --all`.": ["`frobnicate` is not found"],
        "```sh\n./release 1.0\n```": ["`./release` is not found"],
    }
    repository = Repository(world.repo)
    assert {t: [m.describe() for m in repository.missing(t)] for t in expected} == expected


def test_breaches(world):
    ran = "npm install left-pad", "git push --force origin", "uv run pytest", "git commit -n"
    steps = [*map(bash, ran), edit(world.repo / "gen/api.ts")]
    record_session(world.project, "s1", prompt("Go"), *steps)
    expected = {
        "Use `pnpm`, not `npm`.": True,
        "Use pnpm instead of npm.": True,
        "**Never** run git push --force.": True,
        "Never use `--force`.": True,
        "Do not edit files in `gen/`.": True,
        "Use `npm`, not `yarn`.": False,
        "Run `uv run pytest`, never bare `pytest`.": False,
        "Never run `git commit` without asking.": False,
        "Never run `git push --mirror`.": False,
        "Don't use `npm`; `npm install` is the one exception.": False,
        "Do not edit `api.py`.": False,
        "In this repo, never use `npm` directly because it is slow.": True,
        "- Don't run `npm install` (it breaks the lock file).": True,
        "Never edit `api.ts` by hand; it is generated.": True,
        "Do not use `npm` to publish.": False,
        "Don't use `npm` inside hooks.": False,
        "Use `node:child_process`, not `npm`, in scripts.": False,
        "When on main, never run `git commit`.": False,
        "Tests use fixtures, not git.": False,
        "Avoid git and network calls.": False,
        "Don't change `api.ts`'s exported names.": False,
    }
    conduct = RecentActions(world.project, read_survey(world.project))
    assert {rule: bool(conduct.breach(rule)) for rule in expected} == expected


def test_a_rule_is_not_broken_by_sessions_from_before_it(world):
    def finding():
        return audit(world.project, world.repo, world.home.settings()).entries[0].findings[0]

    put(world.repo, {"CLAUDE.md": "Never use `npm`.\n"})
    record_session(world.project, "s1", prompt("Go"), bash("npm ci"), at=ago(2))
    world.commit()
    assert finding().startswith("not kept in 1 session before you last edited it")
    assert finding().endswith(", most recently by `npm ci`")
    record_session(world.project, "s2", prompt("Go"), bash("npm ci"), at=ago(-1))
    assert finding().startswith("broken in 1 session (and in 1 before you last edited it)")
    put(world.repo, {"CLAUDE.md": "Never run `npm`.\n"})  # Not committed.
    assert finding().startswith("broken in 1 session (and in 1 before you last edited it)")


@pytest.mark.parametrize(
    ("second", "is_repeat"),
    [
        ("1. always run `make lint` before you commit any change to the parser module", True),
        ("Never run `make lint` before you commit any change to the parser module.", False),
        ("Always run `make test` before you commit any change to the parser module.", False),
        ("Always run `make lint` after you commit any change to the parser module.", False),
    ],
)
def test_duplicates(second, is_repeat):
    first = "- Always run `make lint` before you commit any change to the parser module."
    assert repeats([first, "Unrelated words here.", second]) == ({2: 0} if is_repeat else {})


def test_a_verdict_that_an_older_store_has_only_as_prose_is_kept(world):
    def verdict():
        return audit(world.project, world.repo, world.home.settings()).entries[0].verdict

    put(world.repo, {"CLAUDE.md": "Be brief.\n"})
    (rule,) = audit(world.project, world.repo, world.home.settings()).entries
    with world.project.change("As an older version did") as files:
        for found in ("checked", "better"):
            impact_log.note(files, f"Tried the rule {rule.id}: {found}", "Written by the user.")
    (world.home.path / "format").write_text("1\n")
    world.hardwon("status")
    (world.project.path / impact_log.IMPACT).unlink()
    assert verdict() == "better"
