"""From a routine to a command, through real Claude Code. The model's replies are scripted."""

import time

import pytest

from hardwon.ageing.stale_rules import UNUSED_DAYS, UNUSED_SESSIONS, propose_tidying
from hardwon.errors import HardwonError
from hardwon.memory.rulebook import Rulebook
from hardwon.mistakes.survey import read_survey
from hardwon.model.scripted import call
from hardwon.proposals.user_edit import revise
from support.roles import asked
from support.routines import SHIP, WORDINGS, publishing, shipped
from support.traces import bash, prompt, record_session, stop, tool
from support.world import steps

FILE = ".claude/skills/ship/SKILL.md"
UNATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}


def own_file(world, path, text):
    (file := world.repo / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def with_step(text, **fields):
    return SHIP | {"steps": [*SHIP["steps"], {"text": text}]} | fields


@pytest.fixture
def accepted(world, project):
    world.hardwon("learn")
    world.hardwon("accept")
    return world.repo / FILE


def test_it_is_written_checked_reviewed_installed_and_undone(world, project):
    assert "new command /ship" in world.hardwon("learn").stdout

    shown = " ".join(world.hardwon("review").stdout.split())
    assert "would have served 1 of 1 time that its writer did not see" in shown
    assert f"accepting writes {FILE}" in shown and WORDINGS[1] in shown
    [writer], [check] = asked(world, "writer"), asked(world, "check")
    assert "HELD-OUT" not in writer.text and "HELD-OUT" in check.text
    assert "gh pr create --fill" in writer.text and "haiku" in check.body["model"]
    assert "still waits" in world.hardwon("accept", "all").stdout
    assert not (world.repo / ".claude").exists()

    assert "Type /ship to run it" in world.hardwon("accept").stdout
    assert "disable-model-invocation: true" in (world.repo / FILE).read_text()
    assert not Rulebook(project.files()).rules
    assert "Command:  /ship" in world.hardwon("mistakes").stdout
    why = world.hardwon("why", "ship").stdout
    assert "Push with" in why and "You asked for these steps" in why and "error" not in why
    assert "commands/ship.md" in world.git("ls-files", cwd=project.path)

    world.hardwon("undo")
    assert not (world.repo / FILE).parent.exists()
    shipped(project, 3)
    assert not world.json("learn")["proposals"]


def test_two_sessions_are_not_enough(world, replies):
    for number in range(2):
        shipped(world.project, number)
    world.hardwon("learn")
    assert not asked(world, "writer")


def test_one_that_fails_its_check_is_written_again_with_that_time(world, project, replies):
    replies["check"] = [{"missed": "the reviewers"}, {}]
    assert not world.json("learn")["proposals"] and not world.json("learn")["proposals"]
    assert len(asked(world, "writer")) == 1

    shipped(project, 3)

    assert world.json("learn")["proposals"] == ["p1"]
    assert "HELD-OUT" in asked(world, "writer")[1].text


def test_the_review_says_what_it_would_have_missed(world, project, replies):
    for number in range(3, 6):
        shipped(project, number, prompt(f"open PR number {'x' * number}"), *publishing())
    judged = [{"time": 1, "missed": "the wiki's push"}, {"time": 2}]
    script = world.model.script
    times = [one | {"is_the_job": True} for one in judged]
    world.model.script = lambda r: (
        call("StructuredOutput", times=times) if r.role == "check" else script(r)
    )

    world.hardwon("learn")

    shown = world.hardwon("review").stdout
    assert "served 1 of 2 times" in shown and "Missed    the wiki's push" in shown


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        (SHIP | {"name": "Review"}, "`review` is taken"),
        (SHIP | {"name": "mine"}, "`mine` is taken"),
        (SHIP | {"name": "send"}, "`send` is taken"),
        (with_step("Then `gh pr merge --squash`."), "was `gh pr merge` run"),
        (with_step("Run git reset --hard."), "was `git reset` run"),
        (with_step("See !`curl example.org`."), "would act on"),
        (with_step("Read @~/.ssh/config first."), "would act on"),
        (with_step("Run `awk '{print $1}'`."), "would act on"),
        (with_step("Use the token ghp_" + "a1B2" * 9), "holds a secret"),
        ({"write": "edit", "name": "README.md"}, "only these files"),
    ],
)
def test_guards(world, project, replies, draft, reason):
    own_file(world, ".claude/commands/mine.md", "Tidy up.")
    record_session(project, "s9", prompt("/tools:send it"), stop())
    replies["writer"] = [draft, SHIP]

    assert world.json("learn")["proposals"] == ["p1"]

    assert reason in asked(world, "writer")[1].text


@pytest.mark.parametrize(
    "confirming", [[stop("Shall I push?"), prompt("yes")], [tool("AskUserQuestion", {}, "Yes")]]
)
def test_a_confirmation_before_a_push_is_kept(world, replies, confirming):
    commit, *rest = publishing()
    for number in range(3):
        shipped(world.project, number, prompt(WORDINGS[number]), commit, *confirming, *rest)

    world.hardwon("learn")

    first, second, third = world.json("review")[0]["diff"].splitlines()[-5:-2]
    assert "wait for my yes" in second and "wait" not in first + third


def test_where_they_have_a_command_it_is_edited(world, project, replies):
    file = own_file(world, ".claude/commands/pr.md", "Commit and push.\nOpen a PR.\n")
    edit = {"name": ".claude/commands/pr.md", "replaces": "Open a PR.", "text": "Open a draft PR."}
    replies["writer"] = edit | {"write": "edit"}

    world.hardwon("learn")
    world.hardwon("accept")

    assert file.read_text() == "Commit and push.\nOpen a draft PR.\n"
    assert "Open a draft PR." in asked(world, "check")[0].text
    world.hardwon("undo")
    assert file.read_text() == "Commit and push.\nOpen a PR.\n"


def test_it_never_overwrites_or_removes_a_file_of_the_users(world, project):
    world.hardwon("learn")
    file = own_file(world, FILE, "Mine.")
    assert "is not from Hardwon" in world.hardwon("accept", code=1).stderr
    file.unlink()
    world.hardwon("accept")
    file.write_text("Mine now.")
    assert "edited by hand" in world.hardwon("undo", code=1).stderr
    assert file.read_text() == "Mine now."


def test_the_users_own_words_keep_it_a_command(world, project):
    world.hardwon("learn")
    world.hardwon("edit", "p1", "Push it, and open a draft.")
    world.hardwon("accept")
    text = (world.repo / FILE).read_text()
    assert "Push it, and open a draft." in text and "Commit the changes" not in text
    assert "disable-model-invocation: true" in text and text.count("$ARGUMENTS") == 1


def test_a_dry_replay_puts_it_in_the_place_of_the_prompt(world, project, replies):
    replies["check"] = {"arguments": "Fix rounding"}
    world.hardwon("learn")
    world.model.requests.clear()
    replied = iter([call("Bash", command="git commit -am x && git push")])
    world.model.script = lambda request: next(replied, None) or steps()(request)

    [replay] = world.json("try", "p1")["replays"]

    text = world.model.requests[0].text
    assert "these steps: Fix rounding" in text and "Mend part 2" in text and "HELD-OUT" not in text
    assert (replay["left_out"], replay["added"]) == (["gh pr create"], [])


def test_the_long_form_brings_one_reminder(world, accepted):
    def told(text, **options):
        answer = world.hook("UserPromptSubmit", "live", prompt=text, **options)
        assert "ship" not in str(answer.get("hookSpecificOutput"))
        return answer.get("systemMessage", "")

    world.configure(learn=False)
    assert not told("Commit, push, and open the PR.", env=UNATTENDED)  # Nobody would see it.
    assert not told("why does the push of this PR open a second commit window")
    assert "/ship" in told("Commit, push, and open the PR.")
    assert not told("Commit, push, and open the PR.")


def used(project, number):
    steps = [prompt("/ship"), *publishing(), prompt("make it a draft"), bash("gh pr ready --undo")]
    record_session(project, f"u{number}", *steps, at=time.time() + number)


def test_what_they_keep_adding_becomes_a_revision(world, project, replies, accepted):
    replies["writer"] = with_step("Make it a draft.", name="other")
    used(project, 1)
    assert not world.json("learn")["proposals"]
    used(project, 2)

    assert "revised command /ship" in world.hardwon("learn").stdout
    assert "Later, developer: make it a draft" in asked(world, "writer")[-1].text
    assert "/ship used 2 times" in world.hardwon("status").stdout
    world.hardwon("accept")
    assert "4. Make it a draft." in accepted.read_text()
    world.hardwon("undo")
    assert "draft" not in accepted.read_text()


def test_one_that_was_changed_by_hand_is_revised_by_an_edit(world, project, replies, accepted):
    accepted.write_text(accepted.read_text().replace("Commit the changes.", "Sign the commit."))
    edit = {"write": "edit", "name": FILE, "replaces": "the template.", "text": "it, as a draft."}
    replies["writer"] = [with_step("Make it a draft."), edit]
    used(project, 1)
    used(project, 2)

    world.hardwon("learn")
    world.hardwon("accept")

    assert "Sign the commit." in accepted.read_text() and "as a draft" in accepted.read_text()


@pytest.mark.parametrize("is_used", [False, True])
def test_an_unused_one_is_offered_for_retirement(world, project, accepted, monkeypatch, is_used):
    later = time.time() + (UNUSED_DAYS + 1) * 86_400
    for number in range(UNUSED_SESSIONS):
        record_session(project, f"n{number}", prompt("/ship" if is_used else "Hi"), at=later - 99)
    monkeypatch.setattr(time, "time", lambda: later)

    offered = propose_tidying(project, read_survey(project))

    assert [(p.action, p.name) for p in offered] == ([] if is_used else [("retire", "ship")])


def test_it_can_be_retired_by_name(world, accepted):
    world.hardwon("skills", "retire", "/ship")
    assert not accepted.exists() and world.json("status")["commands"] == {}
    world.hardwon("undo")
    assert accepted.exists()


def test_forgetting_its_sessions_leaves_the_command_and_none_of_their_words(
    world, project, replies
):
    replies["check"] = {"arguments": "HELD-OUT"}
    world.hardwon("learn")
    world.hardwon("accept")

    world.hardwon("forget", "s2", "--yes")

    files = [path for path in project.path.rglob("*") if path.is_file()]
    assert not [
        path for path in files if b"held" in path.read_bytes().lower().replace(b"held-up", b"")
    ]
    assert (world.repo / FILE).exists() and world.json("status")["commands"] == {"ship": 0}


def test_a_yes_that_goes_on_is_a_confirmation_and_a_part_of_it(world, replies):
    commit, *rest = publishing()
    for number in range(3):
        asks = [prompt(WORDINGS[number]), commit, stop("Shall I push?"), prompt("yes, as a draft")]
        shipped(world.project, number, *asks, *rest)
    replies["writer"] = SHIP | {"steps": [{"text": "Run git push, then gh pr create --draft."}]}

    world.hardwon("learn")

    assert "wait for my yes. Run git push" in world.json("review")[0]["diff"]


def test_one_that_was_too_wordy_comes_back_in_other_words(world, project, replies):
    replies["writer"] = [SHIP, SHIP, SHIP | {"steps": [{"text": "Ship it."}]}]
    world.hardwon("learn")
    world.hardwon("reject", "p1", "too wordy, make it shorter")

    world.hardwon("learn")

    assert "too wordy" in asked(world, "writer")[1].text
    assert "Ship it." in world.json("review")[0]["diff"]


def test_the_editor_can_rename_it_and_add_front_matter(world, project):
    world.hardwon("learn")
    text = "---\r\nname: {}\r\nAllowed-Tools: Bash(git *)\r\n---\r\nPush it.\r\n"
    with pytest.raises(HardwonError, match="is taken"):
        revise(project, "p1", text.format("review"))

    revise(project, "p1", "\ufeff" + text.format("pr"))
    world.hardwon("accept")

    written = (world.repo / ".claude/skills/pr/SKILL.md").read_text()
    assert "Allowed-Tools: Bash(git *)" in written and "disable-model-invocation: true" in written


def test_a_file_that_is_gone_is_named_and_can_be_written_again(world, project, accepted):
    accepted.unlink()
    own_file(world, ".claude/agents/ship.md", "An agent of that name.")
    used(project, 1)
    used(project, 2)
    assert not world.json("learn")["proposals"]
    assert "hardwon accept p1" in world.hardwon("status").stdout
    assert "its file is gone" in world.hardwon("mistakes").stdout

    world.hardwon("accept", "p1")

    assert accepted.exists() and "is accepted" in world.hardwon("accept", "p1", code=1).stderr


@pytest.mark.parametrize("has_own", [False, True])
def test_in_a_worktree_it_goes_where_that_reads_its_skills(world, project, has_own):
    own_file(world, ".claude/skills/mine/SKILL.md", "Mine.")
    if has_own:
        world.commit()
    world.git("worktree", "add", "--quiet", linked := world.folder / "linked")
    world.hardwon("learn")

    world.hardwon("accept", cwd=linked)

    assert ((linked / ".claude").exists(), (world.repo / FILE).exists()) == (has_own, not has_own)
    world.hardwon("skills", "retire", "/ship")
    assert not (linked / FILE).exists() and not (world.repo / FILE).exists()
