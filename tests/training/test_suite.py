import codecs
import shutil

import pytest

from hardwon.proposals.trial_record import Attempt
from hardwon.record.rates import wilson
from hardwon.training.results import Gain, Score
from hardwon.training.suite import EXAMPLE, BadSuite, read_suite
from hardwon.training.suite_tasks import make_tasks
from support.suites import task, write_suite
from support.world import PLUGIN

TEST = "test: [{id: t, prompt: Other., answer: b}]\n"


def tasks_of(world, path):
    return make_tasks(read_suite(path), world.folder / "trees", world.repo)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("prompt:", "Prompt:").replace("check_f", "Check-F").encode(),
    ],
)
def test_a_suite_as_people_save_it_reads_like_a_clean_one(world, saved):
    folder = shutil.copytree(PLUGIN / "examples/suite", world.folder / "suite")
    clean, file = tasks_of(world, folder), folder / "suite.yaml"
    file.write_bytes(saved(file.read_text()))
    file.rename(folder / "Suite.YAML")
    assert tasks_of(world, folder) == clean
    assert [len(split) for split in clean.values()] == [3, 4, 3]


def test_the_example_is_found_from_any_folder_unless_that_has_its_own(world, monkeypatch):
    monkeypatch.chdir(world.folder)
    assert read_suite(EXAMPLE).file == PLUGIN / "examples/suite/suite.yaml"
    with pytest.raises(BadSuite, match="an example to copy in"):
        read_suite(world.folder / "typo")
    own = shutil.copytree(write_suite(world), world.folder / EXAMPLE)
    assert read_suite(EXAMPLE).file == own / "suite.json"


@pytest.mark.parametrize("answer", ["007", "1.10", "no", "2024-01-02", "12:30"])
def test_an_answer_stays_as_it_was_typed(world, answer):
    file = world.folder / "s.yml"
    file.write_text(f"train:\n- id: 1\n  prompt: Go.\n  answer: {answer}\n{TEST}")
    assert read_suite(file).entries["train"][0].answer == answer


@pytest.mark.parametrize(
    ("train", "where", "cause"),
    [
        ("[{id: a, prompt: Go.}]", "task 'a'", "neither a `check` nor an `answer`"),
        ("[{id: a, answer: b}]", "task 'a'", "no `prompt`"),
        ("[{prompt: Go., answer: b}]", "train task 1", "no `id`"),
        ("[{id: a, promt: Go., answer: b}]", "task 'a'", "Did you mean `prompt`?"),
        ("[{id: a, prompt: Go., answer: b, max_turns: lots}]", "task 'a'", "`max_turns` cannot"),
        ("[{id: a, prompt: Go., answer: [b, c]}]", "task 'a'", "`answer` cannot"),
        ("[{id: a, prompt: Go., answer: b, files: gone}]", "task 'a'", "no folder"),
        ("[{id: a, prompt: Go., answer: b, files: .}]", "task 'a'", "must not see"),
        ("[{id: a, prompt: Go., check: c, files: in, check_files: in/it}]", "'a'", "must not see"),
        ("[{id: a, prompt: Go., answer: b, files: {../x: y}}]", "task 'a'", "inside the task's"),
        ("[{id: a, prompt: Go., answer: b, files: {x: y, x/z: y}}]", "task 'a'", "and a folder"),
        ('[{id: a, prompt: "\\0", answer: b}]', "task 'a'", "not text"),
        ("[{id: T, prompt: Go., answer: b}]", "task 't'", "in both train and test"),
        ("[{id: a, prompt: ' OTHER. ', answer: c}]", "task 't'", "same prompt and files"),
        ("[just words]", "train task 1", "must have fields"),
        ("[]", "", "no `train` tasks"),
        ("words", "", "must be a list"),
        ("\n- id: a\n  prompt: Go.\n  id: b", "line 4", "given twice"),
        ("\n- id: a\n  prompt: Say: this", "line 3", "not valid YAML"),
        ("[&a {id: a}, *a]", "line 1", "aliases"),
        pytest.param("[" * 100_000, "line 1", "nest", id="deep"),
        ("[]\nversion: 2", "", "version 2"),
    ],
)
def test_a_malformed_suite_is_refused_with_file_task_and_cause(world, train, where, cause):
    file = world.folder / "s" / "suite.yaml"
    (file.parent / "in/it").mkdir(parents=True)
    file.write_text(f"train: {train}\n{TEST}")
    with pytest.raises(BadSuite) as refusal:
        tasks_of(world, file.parent)
    assert all(part in str(refusal.value) for part in (str(file), where, cause))


def test_the_same_prompt_on_other_files_is_another_task(world):
    one, other = (task("Ada", id=name, files={"a.txt": name}) for name in ("one", "other"))
    tasks = tasks_of(world, write_suite(world, train=[one], test=[other]))
    assert tasks["train"][0].start.tree != tasks["test"][0].start.tree


def test_refusals_come_before_any_model_call(world):
    def refusal(suite, *flags, code=1):
        return world.hardwon("train", suite, *flags, code=code).stderr

    suite, emma = write_suite(world), "--schedule=emma"
    assert "config learn true" in refusal(suite, emma)
    world.configure(learn=True)
    assert "testing an edit needs 2" in refusal(suite)
    assert "--rounds applies only to" in refusal(suite, emma, "--rounds=2", code=2)
    world.hardwon("freeze")
    assert "frozen" in refusal(suite, emma)
    world.hardwon("thaw")
    green = refusal(write_suite(world, test=[task("Tycho", check="true")]), emma)
    assert f"{suite / 'suite.json'}, task 'Tycho': The check passes before any work" in green
    assert world.model.requests == []


def test_intervals_match_published_values():
    # Newcombe 1998, Statistics in Medicine 17: 81 of 263, and 56 of 70 against 48 of 80.
    assert wilson(81 / 263, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    before, after = (
        Score.of([Attempt(passed=n < passed) for n in range(runs)], runs)
        for passed, runs in ((48, 80), (56, 70))
    )
    assert Gain.of(before, after).interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_repeats_do_not_narrow_the_interval():
    assert Score.of([Attempt(passed=True)] * 30, tasks=3).interval == wilson(1, 3)[1:]
