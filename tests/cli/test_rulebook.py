"""Adding, replacing, rewording and retiring rules, with no model."""

import pytest

from hardwon.disk import locations
from hardwon.live import slash
from hardwon.memory.agents import GENERALIST
from hardwon.memory.contradictions import contradicting_pairs, reverses
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.similarity import wording
from hardwon.memory.tripwires import CallTripwire
from hardwon.proposals.origins import rules_by_mistake, rules_in_force
from support.memory import in_force, remember, skill
from support.replays import put
from support.traces import wrong_test_command
from support.upkeep import accepted, proposed

pytestmark = pytest.mark.no_model

PNPM, NPM = "Use pnpm, never npm.", "Use npm, never pnpm."


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("Always run `make lint` before you push.", "Before pushing, run `make lint`", True),
        ("Never touch the lock files.", "Please don't touch a lock file!", True),
        ("Run the linter before the tests.", "Run the tests before the linter.", False),
        ("Start names with 'g_'.", "Start names with 'h_'.", False),
        ("Pass `-d` to it.", "Pass `-D` to it.", False),
        ("Lint, test, then push.", "Test, lint, then push.", False),
        ("Use C++ here.", "Use C here.", False),
        (PNPM, NPM, False),
    ],
)
def test_what_counts_as_the_same_wording(first, second, is_same):
    assert (wording(first) == wording(second)) == is_same


@pytest.mark.parametrize(
    ("old", "new", "clashes", "is_reversal"),
    [
        (PNPM, "From now on use npm, never pnpm", True, True),
        (PNPM, "we use npm now", True, True),
        ("Use bun to run scripts, never node.", "Use node to run scripts, never bun.", True, True),
        ("Always squash commits.", "Don't squash commits any more.", True, True),
        (PNPM, "In docs/, use npm, never pnpm.", True, False),
        (PNPM, "Use yarn, never pnpm.", True, False),
        ("In Go use tabs, not spaces.", "In Python use spaces, not tabs.", False, False),
        (PNPM, "Never use npm.", False, False),
        ("Always merge from main.", "Never merge to main.", False, False),
        ("Use C++.", "Never use C.", False, False),
        ("Always run the tests.", "Don't run the tests for now.", False, False),
    ],
)
def test_what_counts_as_the_opposite(old, new, clashes, is_reversal):
    found = bool(contradicting_pairs([("", old), ("", new)]))
    assert (found, reverses(new, old)) == (clashes, is_reversal)


def test_the_exact_opposite_replaces_a_rule_and_undo_brings_that_back(world):
    world.hardwon("remember", PNPM)
    assert f'replaces "{PNPM}"' in world.hardwon("remember", NPM).stdout
    assert in_force(world) == [NPM]
    world.hardwon("undo")
    assert in_force(world) == [PNPM]


def test_any_other_clash_is_shown_once_with_the_step_that_settles_it(world):
    world.hardwon("remember", PNPM)
    said = world.hardwon("remember", "Use yarn, never pnpm.").stdout
    assert PNPM in said and "`hardwon skills retire use-pnpm-never-npm`" in said
    assert "contradicts" not in world.hardwon("skills").stdout
    assert proposed(world.project) == [("retire", "use-pnpm-never-npm")]

    world.hardwon("remember", "--replace", "use-pnpm-never-npm", "Use yarn, never pnpm.")
    assert (in_force(world), world.json("review")) == (["Use yarn, never pnpm."], [])
    assert "contradicts" in world.hardwon("undo").stdout


def test_a_clash_that_no_command_showed_comes_with_the_rules(world):
    world.hardwon("remember", PNPM)
    remember(world, skill("by-hand", body=NPM))
    world.json("status")
    shown = world.hook("SessionStart", source="startup")["systemMessage"]
    assert PNPM in shown and NPM in shown and "/hardwon:skills retire" in shown


def test_a_repeat_is_named_whoever_says_it_already(world):
    put(world.repo, {"CLAUDE.md": "# Rules\r\n\r\n* Keep functions short.\r\n"})
    remember(world, texts={GENERALIST: "- Always lint before you commit.\n"})
    assert "edit" in world.hardwon("remember", "Before committing, lint.", code=1).stderr
    said = world.hardwon("remember", "keep each function short").stdout
    assert 'repeats "Keep functions short." (CLAUDE.md:3)' in said


def test_a_rule_for_some_files_is_no_repeat_and_what_replaces_it_is_for_the_same(world):
    remember(world, skill("go", body="Use tabs.", paths=["*.go"]), origin="learned")
    world.hardwon("remember", "Use tabs.")
    assert "only for *.go" in world.hardwon("remember", "--replace", "go", "Run gofmt.").stdout


def test_a_description_is_part_of_what_a_short_rule_says(world):
    remember(world, skill("a", description=PNPM, body="Keep the lock file."), origin="learned")
    assert "`hardwon edit a TEXT`" in world.hardwon("remember", NPM).stdout
    world.hardwon("edit", "a", "Keep the lock file.")
    assert Rulebook(world.project.files()).get("a").told == "- Keep the lock file."


def test_a_new_name_hides_a_rule_neither_from_undo_nor_from_forget(world):
    wrong_test_command(world.project, "s1")
    accepted(world.project, "Indent with tabs.", name="indent-with-tabs", summary="PLANTED")
    world.hardwon("edit", "indent-with-tabs", "Use tabs.")
    assert "Undo that first" in world.hardwon("undo", "p1", code=1).stderr
    world.hardwon("forget", "s1", "--yes")
    assert not any(b"PLANTED" in file.read_bytes() for file in world.project.path.rglob("*.md"))


def test_a_line_of_the_users_file_is_named_and_can_be_replaced(world):
    file = world.repo / "CLAUDE.md"
    file.write_bytes(before := f"\ufeff- Be kind.\r\n- {PNPM}\r\n- Be brief.\r\n".encode())
    assert f'--replace CLAUDE.md:2 "{NPM}"' in world.hardwon("remember", NPM).stdout
    assert file.read_bytes() == before

    assert f"This changed {file}" in world.hardwon("remember", "--replace=CLAUDE.md:2", NPM).stdout
    assert file.read_bytes() == "\ufeff- Be kind.\r\n- Be brief.\r\n".encode()
    world.hardwon("undo")
    assert (file.read_bytes(), in_force(world)) == (before, [NPM])


def test_a_habit_has_an_id_by_which_it_is_edited_replaced_and_retired(world):
    remember(world, texts={GENERALIST: "- One.\n- Two.\n- Three.\n"})
    one, two, three = (rule.id for rule in Rulebook(world.project.files()).rules)
    assert two in world.hardwon("skills").stdout
    world.hardwon("edit", two, "Second.")
    assert in_force(world) == ["One.", "Second.", "Three."]
    world.hardwon("remember", "--replace", one, "First.")
    world.hardwon("skills", "retire", three)
    assert in_force(world) == ["Second.", "First."]


def test_a_reworded_rule_keeps_its_record_and_one_that_is_turned_round_has_none(world):
    wrong_test_command(world.project, "first")
    lesson = accepted(world.project, PNPM)
    wire = CallTripwire(has=["npm"], fix=PNPM)
    remember(world, skill("a-rule", description=PNPM, body=PNPM, tripwires=[wire]))

    world.hardwon("edit", "a-rule", "Use pnpm 9, never npm.")
    (rule,) = rules_in_force(world.project.files())
    assert (rule.name, [p.id for p in rule.lessons]) == ("a-rule", [lesson.id])
    assert rule.skill.tripwires[0].fix == rule.skill.description == "Use pnpm 9, never npm."

    world.hardwon("edit", "a-rule", "Always use npm.")
    (rule,) = rules_in_force(world.project.files())
    assert (rule.name, rule.mistakes, rule.skill.tripwires) == ("always-use-npm", set(), [])
    assert rules_by_mistake(world.project.files()) == {}
    assert "given way to always-use-npm" in world.hardwon("edit", "a-rule", "x", code=1).stderr


def test_a_name_that_was_made_of_the_old_words_goes_with_them(world):
    world.hardwon("remember", "Indent with tabs.")
    world.hardwon("skills", "pin", "indent-with-tabs")
    world.hardwon("edit", "indent-with-tabs", "Indent with tabs, four wide.")
    world.hardwon("edit", "indent-with-tabs", "Indent with spaces.")
    (row,) = world.json("skills")
    assert (row["name"], row["origin"], row["pinned"]) == ("indent-with-spaces", "remembered", True)
    world.hardwon("undo")
    assert in_force(world) == ["Indent with tabs, four wide."]


def test_at_the_limit_one_more_is_refused_and_none_is_dropped(world):
    remember(world, *(skill(f"r{n}", 580) for n in range(67)), origin="remembered")
    refused = world.hardwon("remember", "Be kind. " * 60, code=1).stderr
    assert "the limit is 40,000" in refused and "Retire" in refused
    world.hardwon("remember", "--replace", "r1", "Be kind. " * 60)
    assert len(in_force(world)) == 67


def test_adding_a_library_says_that_it_is_matched(world):
    put(world.folder / "lib", {f"s{n}/SKILL.md": skill(f"s{n}", 3000).render() for n in range(2)})
    assert (
        "2 come only with a prompt" in world.hardwon("skills", "add", world.folder / "lib").stdout
    )


def test_an_older_store_is_told_once_that_its_rules_are_back(world):
    remember(world, *(skill(f"r{n}", 90) for n in range(60)), origin="remembered")
    (world.home.path / locations.FORMAT).write_text("2\n")
    (world.project.path / "cache/index").write_bytes(b"hardwon index 1\n")

    first, second = (world.hook("SessionStart", id, source="startup") for id in "ab")

    assert str(first).count("BODY-") == 60 and "all 60 of your rules" in first["systemMessage"]
    assert "systemMessage" not in second


def test_the_report_says_when_each_rule_arrives_and_for_whom(world):
    remember(world, skill("go", 900, paths=["*.go"], only_models=["haiku"]), origin="learned")
    world.hardwon("remember", "--personal", PNPM)
    with open(world.json("report")["path"], encoding="utf-8") as page:
        rules = page.read().partition('id="rules"')[2].partition("</section>")[0]
    go, personal = rules.split('class="row"')[1:]
    assert "on touching *.go" in go and "only for haiku" in go and "personal" not in go
    assert "at session start" in personal and ">personal<" in personal


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Be kind. --personal", ["--personal", "--", "Be kind."]),
        ('--replace a  "Be kind." --personal', ["--replace", "a", "--personal", "--", "Be kind."]),
        ("Say --personal less --replace=a", ["--replace=a", "--", "Say --personal less"]),
        ('"a" is not "b"', ["--", '"a" is not "b"']),
        ("--personal", ["--personal"]),
        ("--paths src/**/*.ts Be kind.", ["--paths", "src/**/*.ts", "--", "Be kind."]),
        ('Be kind. --paths="my docs/*"', ["--paths=my docs/*", "--", "Be kind."]),
    ],
)
def test_options_of_the_slash_command_stand_before_or_after_the_text(typed, words):
    assert slash.arguments("remember", typed) == words
