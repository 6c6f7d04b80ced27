"""What the user keeps asking for, with no model."""

# ruff: noqa: RUF001

import pytest

from hardwon.mistakes.survey import read_survey
from support.traces import bash, edit, note, prompt, stop, write

pytestmark = pytest.mark.no_model

APP = "<app_context>\nYou work in a sandbox. Always update the changelog.\n</app_context>\n\n"


@pytest.fixture
def asks(world):
    def session(words, *then, reply="Done."):
        then = then or [edit(world.repo / "CHANGELOG.md")]
        return [edit(world.repo / "src/a.py"), stop(reply), prompt(words), *then, stop()]

    return session


@pytest.mark.parametrize(
    "wordings",
    [
        ["update the changelog", "did you forget the changelog?", "changelog too, please"],
        ["请更新变更日志", "别忘了更新变更日志"],
        ["変更履歴も更新してください", "変更履歴を更新して"],
        ["обнови список изменений", "а список изменений? обнови список изменений"],
        ["변경 로그도 업데이트해 주세요", "변경 로그도 업데이트해 주세요!"],
        ["อัปเดตบันทึกการเปลี่ยนแปลงด้วย", "ช่วยอัปเดตบันทึกการเปลี่ยนแปลงด้วย"],
        ["बदलाव की सूची भी अपडेट करो", "कृपया बदलाव की सूची भी अपडेट करो"],
        [f"{APP}update the changelog", f"{APP}and the changelog?"],
    ],
)
def test_a_request_in_the_users_own_words_with_what_the_agent_then_did(history, asks, wordings):
    [group] = history(*map(asks, wordings))
    assert (group.kind, group.sessions) == ("request", len(wordings))
    assert group.example.fix == "Edit CHANGELOG.md"
    assert all(m.user_said in said for m, said in zip(group.occurrences, wordings, strict=True))
    assert "sandbox" not in str(group)
    assert [m.episode for m in group.occurrences][:2] == ["s1/p1", "s2/p1"]


def test_a_file_whose_name_is_an_everyday_word(history, asks):
    logged = bash("echo Faster >> CHANGES")
    [group] = history(
        *(asks(words, logged) for words in ("Log it in CHANGES", "You forgot CHANGES"))
    )
    assert (group.kind, group.example.fix) == ("request", "echo Faster >> CHANGES")


def test_a_common_word_needs_a_second_one(history, asks, world):
    reports = [
        asks(f"the test of {name} is slow", edit("b.py")) for name in ("a1", "b2", "c3", "d4")
    ]
    tested = write(world.repo / "tests/test_a.py")
    wordings = ["did you add tests?", "before we wrap up, add a test for the parser"]
    [group] = history(*reports, *(asks(words, tested) for words in wordings))
    assert group.sessions == 2


@pytest.mark.parametrize(
    "words",
    ["go ahead", "yes", "ok, continue", "继续", "good, commit and push", "the build is failing"],
)  # fmt: skip
def test_a_go_ahead_or_a_report_is_no_request(history, asks, words):
    assert not history(*[asks(words, bash("make build"), bash("git push"))] * 4)


def test_a_short_answer_is_a_go_ahead_in_any_language(history, asks):
    assert not history(*[asks("jo, kör på direkt", reply="Shall I?")] * 4)


def test_the_same_words_with_another_action_each_time_are_no_request(history, asks):
    assert not history(
        *(asks("tidy up the loose ends", bash(f"make {job}")) for job in ("aa", "bb"))
    )


@pytest.mark.parametrize("added", [APP, "You work in a sandbox. Always update the changelog.\n"])
def test_what_an_app_adds_is_no_request(history, world, added):
    def session(task):
        done = edit(world.repo / "CHANGELOG.md")
        return [prompt(added + task), stop(), prompt(f"{added}More {task}"), done]

    assert not history(*map(session, ["alpha", "beta", "gamma", "delta"]))


def test_a_standing_instruction_comes_with_different_tasks(history):
    def session(text):
        return [prompt(text), bash("make licences")]

    rule = "Afterwards regenerate the licences list."
    scripted = [session("Process the queue. Afterwards rebuild the search index.")] * 3
    others = [[prompt(f"Something else, {name}"), edit("a.py")] for name in "abcde"]
    tasks = [session(f"{task}. {rule}") for task in ("Add a dialog", "Speed up the export")]
    [group] = history(*scripted, *others, *tasks)
    assert group.example.user_said == rule


def test_what_is_stored_of_an_occurrence_has_no_other_sessions_words(history, asks):
    words = "update the german translation catalog"
    noted = [edit("a.py"), stop(), note(f"{words} too")]
    wordings = [asks(f"please {words}", edit("de.po"))] * 2
    [group] = history(noted, *wordings)
    assert "please" in group.signature and group.occurrences[0].kind == "note"
    assert "please" not in group.occurrences[0].own_sentence


def test_an_id_outlasts_new_wordings_and_the_cache(history, asks, world):
    [before] = history(asks("update the changelog"), asks("update the changelog"))
    for file in (world.project.cache / "traces").iterdir():
        file.unlink()
    [after] = history(*[asks("where is the changelog entry?")] * 3)
    assert (after.id, after.sessions) == (before.id, 5)
    assert after.signature != before.signature


@pytest.mark.parametrize(
    "said",
    [
        "no dialog appears",
        "No warnings any more, great",
        "No, thank you",
        "Stop every worker and clear the queue",
        "Undo history is the next feature",
        "Should we use a cache in this project?",
        "why did you pick a tree? only curious",
        "Oops, I said blue and meant green",
        "what happens when the mirrors are failing?",
        "Now get the Python side going with uv",
    ],
)
def test_what_is_no_correction(history, world, said):
    history([bash("npm install"), stop("Done."), prompt(said), bash("uv sync")])
    assert not read_survey(world.project).mistakes
