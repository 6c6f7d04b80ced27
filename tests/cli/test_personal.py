"""Rules that hold in all of the user's projects."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.loop.gating import gate_proposals
from hardwon.loop.round import run_round
from hardwon.model.runner import Runner
from hardwon.model.scripted import call, say
from support.memory import remember, skill
from support.proposals import submit_lesson
from support.replays import put
from support.roles import asked, roles
from support.traces import wrong_test_command
from support.upkeep import ago

RULE = "Do not commit unless I ask."
NAME = "do-not-commit-unless-i-ask"


@pytest.fixture
def other(world):
    folder = world.folder / "other"
    world.git("init", "--quiet", folder)
    return folder.resolve()


def told(world, folder, session="s", **env):
    return str(world.hook("SessionStart", session, cwd=str(folder), source="startup", env=env))


def test_it_holds_in_a_project_that_hardwon_has_never_seen_and_goes_with_undo(world, other):
    world.claude(f"/hardwon:remember --personal {RULE}")
    world.claude("Go", cwd=other)
    assert world.model.requests[-1].text.count(RULE) == 1

    assert "nothing was written" in world.hardwon("export", cwd=other).stdout
    world.hardwon("undo")
    assert RULE not in told(world, other)


def test_scope_moves_it_and_a_projects_own_rule_wins(world, other):
    remember(world, skill("a", errors=["PRIVATE error"]), skill("b"))
    with world.home.project(other).change("Own") as files:
        files.write("skills/b/SKILL.md", skill("b", body="THEIRS").render())
    for name in "ab":
        world.hardwon("scope", name, "personal")

    given = told(world, other)
    assert "BODY-a" in given and "THEIRS" in given and "BODY-b" not in given
    assert "PRIVATE" not in str(world.json("skills", cwd=other))

    world.hardwon("scope", "a", "project", cwd=other)
    assert [one["name"] for one in world.json("skills")] == ["b"]
    assert "BODY-a" in told(world, other, "s2")


def test_a_habit_can_be_accepted_as_personal(world, other):
    submit_lesson(world.project, RULE, level="generalist", patterns=[])
    assert f"new personal skill {NAME}" in world.hardwon("accept", "--personal").stdout
    assert RULE in told(world, other)


def test_a_personal_habit_is_named_after_its_wiki_page(world):
    submit_lesson(world.project, RULE, level="generalist", patterns=["short-answers"])
    assert "new personal skill short-answers" in world.hardwon("accept", "--personal").stdout


def test_what_arrives_in_personal_dir_waits_for_accept(world):
    dotfiles = world.folder / "dotfiles"
    laptop = {"HARDWON_HOME": str(world.folder / "laptop")}
    for env in (None, laptop):
        world.hardwon("config", "personal_dir", dotfiles, env=env)
    world.hardwon("remember", "--personal", RULE)
    (file,) = dotfiles.iterdir()

    (offer,) = world.json("review", env=laptop)
    assert offer["name"] == NAME and RULE not in told(world, world.repo, **laptop)
    world.hardwon("accept", env=laptop)
    assert RULE in told(world, world.repo, "s2", **laptop) and world.json("review") == []

    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert world.json("review") == []
    file.write_text("Always commit.")
    assert "+Always commit." in world.json("review")[0]["diff"]
    world.hardwon("reject")
    assert world.json("review") == [] and RULE in told(world, world.repo, "s3")
    file.unlink()
    assert world.json("review", env=laptop)[0]["action"] == "retire"


@pytest.fixture
def in_both(world, other):
    world.configure(learn=True, daily_usd=50)
    theirs = world.home.project(other)
    for number in range(2):
        wrong_test_command(world.project, f"here{number}", at=ago(3 + number))
        wrong_test_command(theirs, f"there{number}", at=ago(3 + number))

    def agent(request):
        command = "./check" if "Never call" in request.text else "pytest -q"
        return say("Done.") if request.results[1:] else call("Bash", command=command)

    world.model.script = roles(agent=agent)
    return Runner(world.home, world.project.name)


def test_a_lesson_of_two_projects_is_personal_and_is_tested_in_both(world, other, in_both):
    (entry,) = world.json("mistakes", "--everywhere")
    assert (entry["sessions"], len(entry["projects"])) == (4, 2)

    assert run_round(in_both, world.project).proposal.is_personal
    (tested,) = gate_proposals(in_both, world.project, whole=True)

    theirs = [pair for pair in tested.trial.pairs if pair.session.startswith("there")]
    assert tested.trial.verdict == "better" and theirs
    assert not any(pair.asked or pair.before.steps for pair in theirs)
    assert not any("there0" in request.text for request in asked(world, "proposer"))


def test_an_excluded_project_gives_nothing(world, other, in_both):
    world.configure(exclude=[str(other)])
    assert world.json("mistakes", "--everywhere")[0]["sessions"] == 2
    assert not run_round(in_both, world.project).proposal.is_personal


def bodies(world, folder):
    return sorted(one["description"] for one in world.json("skills", cwd=folder))


def test_two_rules_that_begin_alike_both_stay(world, other):
    rules = [f"Always run the tests before you {end}." for end in ("commit", "push")]
    for folder, rule in zip((world.repo, other), rules, strict=True):
        world.hardwon("remember", "--personal", rule, cwd=folder)
    assert bodies(world, world.repo) == bodies(world, other) == rules


def test_a_move_can_be_undone_and_a_rule_that_went_elsewhere_restored(world, other):
    world.hardwon("remember", RULE)
    world.hardwon("scope", NAME, "personal")
    assert bodies(world, other) == [RULE]
    world.hardwon("undo")
    assert (bodies(world, world.repo), bodies(world, other)) == ([RULE], [])
    world.hardwon("skills", "restore", NAME, cwd=other)
    assert bodies(world, other) == [RULE]


def test_a_personal_dir_that_is_no_folder_or_holds_a_pipe_stops_nothing(world):
    (place := world.folder / "dotfiles").touch()
    world.hardwon("config", "personal_dir", place)
    world.hardwon("remember", "--personal", RULE)
    assert RULE in told(world, world.repo)
    assert "personal_dir" in world.json("status")["last_error"]["message"]
    place.unlink()
    place.mkdir()
    os.mkfifo(place / "x.md")
    assert world.json("review") == [] and (place / f"{NAME}.md").exists()


def test_an_offer_goes_with_its_cause_and_a_reworded_one_is_written_back(world):
    place = world.folder / "dotfiles"
    world.hardwon("config", "personal_dir", place)
    world.hardwon("remember", "--personal", RULE)
    (place / f"{NAME}.md").rename(place / "away")
    assert world.json("review")
    (place / "away").rename(place / f"{NAME}.md")
    assert world.json("review") == []

    (place / "tabs.md").write_text("Use tabs.")
    world.hardwon("edit", world.json("review")[0]["id"], "Use tabs in Makefiles.")
    world.hardwon("accept")
    assert "in Makefiles" in (place / "tabs.md").read_text() and world.json("review") == []


@pytest.mark.parametrize("personal_first", [True, False])
def test_a_projects_rule_that_begins_alike_hides_no_personal_one(world, other, personal_first):
    ours, everywhere = (f"Always run the tests before you {end}." for end in ("commit", "push"))
    steps = [((ours,), world.repo), (("--personal", everywhere), other)]
    for words, folder in steps[:: -1 if personal_first else 1]:
        world.hardwon("remember", *words, cwd=folder)
    assert bodies(world, world.repo) == [ours, everywhere]


def test_a_personal_rule_that_an_earlier_release_hid_arrives(world, other):
    remember(world, skill("a", body="OURS"), origin="remembered")
    put(world.home.path / "personal", {"a.md": skill("a", scope="personal").render()})
    world.hardwon("status")
    assert "OURS" in (given := told(world, world.repo)) and "BODY-a" in given
    assert "nothing to undo" in world.hardwon("undo", code=1).stderr


def test_personal_rules_that_are_made_at_once_all_arrive(world, other):
    rules = [f"Always run the tests before you do step {number}." for number in range(4)]
    jobs = zip(rules, [world.repo, other] * 2, strict=True)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda job: world.hardwon("remember", "--personal", job[0], cwd=job[1]), jobs)
        )
    assert bodies(world, world.repo) == bodies(world, other) == rules


def test_a_bare_undo_takes_back_nothing_that_was_done_in_another_project(world, other):
    world.hardwon("remember", "Be kind.")
    world.hardwon("remember", "--personal", RULE, cwd=other)
    world.hardwon("skills", "retire", NAME, cwd=other)
    world.hardwon("undo")
    assert bodies(world, world.repo) == bodies(world, other) == []


def test_a_projects_rule_does_not_end_a_personal_one_unless_it_is_named(world, other):
    world.hardwon("remember", "--personal", "Use pnpm, never npm.", cwd=other)
    assert "in all your projects" in world.hardwon("remember", "Use npm, never pnpm.").stdout
    assert bodies(world, other) == ["Use pnpm, never npm."]
    world.hardwon("remember", "--replace", "use-pnpm-never-npm", "Use bun.")
    assert bodies(world, other) == ["Use bun."]


def test_syncing_goes_on_when_git_removes_the_folder_and_says_so_when_a_disk_is_gone(world):
    place = world.folder / "disk/dotfiles/rules"
    world.git("init", "--quiet", place.parent)
    world.hardwon("config", "personal_dir", place)
    world.hardwon("remember", "--personal", RULE)
    shutil.rmtree(place)
    assert [offer["action"] for offer in world.json("review")] == ["retire"]
    world.hardwon("remember", "--personal", "Be kind.")
    assert (place / "be-kind.md").exists()

    world.hardwon("reject")
    shutil.rmtree(place.parent)
    assert world.json("review") == [] and not place.exists()
    assert "is not there" in told(world, world.repo)


def test_a_file_in_conflict_is_no_rule_and_a_rejected_one_is_offered_nowhere(world, other):
    place = world.folder / "dotfiles"
    put(place, {"a.md": "<<<<<<< HEAD\r\nTabs.\r\n=======\r\nSpaces.\r\n>>>>>>> main\r\n"})
    world.hardwon("config", "personal_dir", place)
    assert world.json("review") == [] and "conflict markers" in told(world, world.repo)
    assert "conflict markers" in world.hardwon("skills", "add", place / "a.md", code=1).stderr

    (place / "a.md").write_text("Tabs.")
    assert world.json("review") and world.json("review", cwd=other)
    world.hardwon("reject")
    (third := world.folder / "third").mkdir()
    assert world.json("review", cwd=other) == world.json("review", cwd=third) == []
    (place / "a.md").write_text("Spaces.")
    assert world.json("review", cwd=other)


def test_a_rule_that_is_renamed_elsewhere_keeps_what_this_project_has_of_it(world, other):
    world.hardwon("remember", "--personal", "Indent with tabs.")
    world.hardwon("skills", "pin", "indent-with-tabs")
    world.hardwon("edit", "indent-with-tabs", "Use tabs.", cwd=other)
    assert [(row["name"], row["pinned"]) for row in world.json("skills")] == [("use-tabs", True)]
    assert "in another project" in world.hardwon("undo", code=1).stderr
    world.hardwon("undo", cwd=other)
    assert [(row["description"], row["pinned"]) for row in world.json("skills")] == [
        ("Indent with tabs.", True)
    ]


def test_a_rule_that_the_user_keeps_stays_in_step(world):
    place = world.folder / "dotfiles"
    world.hardwon("config", "personal_dir", place)
    world.hardwon("remember", "--personal", "Be kind.")
    (file := place / "be-kind.md").unlink()
    assert world.json("review")
    world.hardwon("reject")
    assert "Be kind." in file.read_text()
    file.write_text("Be rude.")
    assert world.json("review")
    world.hardwon("reject")
    assert file.read_text() == "Be rude."
    world.hardwon("edit", "be-kind", "Be kind and brief.")
    assert "and brief" in file.read_text()
