"""Hardwon and the real Claude Code, side by side: the same marked words must reach the agent."""

import json
import re
from pathlib import Path

import pytest

from hardwon.live import handover
from hardwon.memory.agent_context import AgentContext, as_text
from hardwon.model.host import claude_folder
from hardwon.model.scripted import call
from support.memory import calling, remember, skill
from support.world import steps

MEMORY = "~/.claude/projects/FOLDER/memory/MEMORY.md"
SHARED, LOCAL, USERS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    "~/.claude/settings.json",
)
APPROVED = {
    "~/.claude/.claude.json": {"projects": {"ROOT": {"hasClaudeMdExternalIncludesApproved": True}}}
}


def marked(*paths):
    return {path: "Q_" + re.sub(r"\W", "_", path) for path in paths}


def scoped(paths, text):
    return f"---\npaths: {paths}\n---\n{text}"


def described(text, more=""):
    return f"---\ndescription: {text}\n{more}---\nQ_body"


def numbered(count, filler=""):
    return "".join(f"Q_{number:03} {filler}\n" for number in range(count))


AGENTS = marked("AGENTS.md", ".claude/AGENTS.md", "../AGENTS.md", "sub/AGENTS.md")
OUTSIDE = marked("~/a.md", "~/b.md", "~/c.md", "../team/a.md", "../one.md", "../d.md") | {
    "CLAUDE.md": "@~/a.md",
    "sub/CLAUDE.md": "@~/b.md",
    "~/.claude/CLAUDE.md": "@~/c.md",
    "../CLAUDE.md": "@d.md",
    ".claude/rules/team": Path("../../../team"),
    ".claude/rules/one.md": Path("../../../one.md"),
    "../team/b.md": scoped("'*.py'", "Q_linked_for_python"),
}
COMMENTS = """---
title: Q_front_matter
---
<!-- Q_alone -->
Q_next_line

<!-- Q_before --> Q_same_line <!-- Q_after --> @a.md

Text <!-- Q_in_a_sentence --> goes on. <!-- @b.md -->
<!-- Q_below_text -->

- Item
  <!-- Q_in_an_item -->

```
<!-- Q_in_code -->
```

<!--
Q_long

- Q_list @c.md
-->

<!-- Q_never_closed

Q_last
"""
IMPORTS = """See @a.md, and **@b.md** or [@c.md](x). Not (@d.md), me@e.md or `@f.md`.

# @g.md#part

- @h\\ i.md @j.json @k.mdc @LICENSE @日本.md @./é.md

```
@l.md
```
"""
# A path is from the top of the repository. A `Path` is a link, and a dictionary is JSON.
LAYOUTS = {
    "every level": marked(
        *(
            f"{top}/{name}"
            for top in (".", "..", "sub", "other", "~")
            for name in ("CLAUDE.md", "CLAUDE.local.md")
        ),
        *(
            f"{top}/.claude/{name}"
            for top in (".", "..", "sub", "~")
            for name in ("CLAUDE.md", "CLAUDE.local.md", "rules/a/b.md", "rules/c.txt")
        ),
    ),
    "rules for some files": {
        f"{top}/.claude/rules/{number}.md": scoped(glob, f"Q_{name}_{number}")
        for name, top in {"own": ".", "parent": "..", "nested": "sub", "user": "~"}.items()
        for number, glob in enumerate(
            ["sub/deep/*.py", "deep/*.py", "app/sub/deep/*", "'*.go'", "'**'"]
        )
    },
    "how paths are written": {
        f".claude/rules/{number}.md": text.replace("TEXT", f"Q_{number}")
        for number, text in enumerate(
            [
                *(
                    scoped(paths, "TEXT")
                    for paths in ("*.py", "*.go, *.py", "[]", "\n  - '*.py'", "\n  - **/*.py")
                ),
                "---\nPaths: '*.py'\n---\nTEXT",
                "\n---\npaths: '*.py'\n---\nTEXT",
                "\ufeff---\r\npaths: '*.py'\r\n---\r\nTEXT",
            ]
        )
    },
    "imports of rules": {
        ".claude/rules/a.md": scoped("'*.py'", "Q_a @../../b.md"),
        ".claude/rules/c.md": "Q_c @../../d.md",
        "d.md": scoped("'*.py'", "Q_d"),
        "CLAUDE.md": scoped("'*.py'", "Q_top"),
    }
    | marked("b.md"),
    "five imports in a row": {"CLAUDE.md": "@1.md"}
    | {f"{n}.md": f"Q_{n} @{n + 1}.md" for n in range(1, 7)},
    "how imports are written": {"CLAUDE.md": IMPORTS}
    | marked(
        *(f"{name}.md" for name in (*"abcdefglé", "h i", "日本")), "j.json", "k.mdc", "LICENSE"
    ),
    "comments": {"CLAUDE.md": COMMENTS} | marked("a.md", "b.md", "c.md"),
    "files outside": OUTSIDE,
    "files outside, approved": OUTSIDE | APPROVED,
    "links": marked("../mine/a.md", "../local.md", "docs/a.md", "docs/b.md", "b.md")
    | {
        "~/.claude/rules": Path("../../up/mine"),
        "CLAUDE.local.md": Path("../local.md"),
        "CLAUDE.md": Path("docs/real.md"),
        "docs/real.md": "Q_real @b.md",
        ".claude/rules/a.md": Path("../../docs/a.md"),
    },
    "other letter case": marked(
        "claude.md", "agents.md", ".claude/rules/A.MD", ".claude/rules/b.md"
    )
    | {".claude/skills/a/skill.md": described("Q_skill")},
    "AGENTS.md": AGENTS | marked("~/.claude/CLAUDE.md", ".claude/rules/a.md", "sub/deep/AGENTS.md"),
    **{
        f"AGENTS.md and {path}": AGENTS | marked(path)
        for path in (
            "CLAUDE.md",
            ".claude/CLAUDE.md",
            "CLAUDE.local.md",
            "../CLAUDE.md",
            "../CLAUDE.local.md",
            "sub/CLAUDE.md",
        )
    },
    "AGENTS.md and only a comment": AGENTS | {"CLAUDE.md": "<!-- Q_note -->\n"},
    "AGENTS.md, imported": AGENTS | {"CLAUDE.md": "@AGENTS.md"},
    "excluded files": AGENTS
    | marked(
        *(f".claude/rules/{name}.md" for name in (*"abcdefg", "old/h", "new/i")),
        "j.md",
        "k.md",
        "CLAUDE.md",
        "~/.claude/rules/b.md",
    )
    | {
        ".claude/rules/imports.md": "@../../j.md",
        ".claude/rules/link.md": Path("../../k.md"),
        SHARED: {"claudeMdExcludes": ["a.md", "**/b.md", "ROOT/CLAUDE.md", "**/old/**", "**/new"]},
        LOCAL: {"claudeMdExcludes": ["**/{c,j}.md", "**/link.md"]},
        USERS: {"claudeMdExcludes": ["**/[de].md", "**/F.md"]},
    },
    "skills": {
        ".claude/skills/a/SKILL.md": described("Q_a", "when_to_use: Q_when\n"),
        ".claude/skills/long/SKILL.md": described(f"{'word ' * 290}Q_within {'word ' * 30}Q_past"),
        ".claude/skills/bare/SKILL.md": "# Q_title\n\nQ_text",
        ".claude/skills/typed/SKILL.md": described("Q_typed", "disable-model-invocation: true\n"),
        ".claude/skills/quoted/SKILL.md": described(
            "Q_quoted", "disable-model-invocation: 'true'\n"
        ),
        ".claude/skills/both/SKILL.md": described("Q_projects"),
        "~/.claude/skills/both/SKILL.md": described("Q_users"),
        ".claude/skills/python/SKILL.md": described("Q_python", "paths: '*.py'\n"),
        ".claude/skills/go/SKILL.md": described("Q_go", "paths: '*.go'\n"),
        "sub/.claude/skills/nested/SKILL.md": described("Q_nested"),
        ".claude/commands/git/ship.md": described("Q_command"),
        ".claude/commands/a.md": described("Q_command_of_a_skills_name"),
        "../.claude/skills/above/SKILL.md": described("Q_above"),
        ".agents/skills/other/SKILL.md": described("Q_for_other_agents"),
    },
    "memory of many lines": {
        MEMORY: f"---\na: Q_a\n---\n\n<!--\nQ_b\n-->\n\nQ_c\n<!-- Q_d -->\n\n{numbered(250)}"
    },
    "memory of long lines": {MEMORY: numbered(150, "x" * 243)},
    "memory in other scripts": {MEMORY: numbered(150, "日🎉" * 81)},
    "memory of one line": {MEMORY: numbered(150, "x" * 243).replace("\n", " ")},
    "memory with an import": {MEMORY: "Q_own @a.md", MEMORY.replace("MEMORY", "a"): "Q_a"},
    **{
        f"memory moved by {file}": marked(MEMORY, "~/notes/MEMORY.md")
        | {file: {"autoMemoryDirectory": "~/notes"}}
        for file in (SHARED, LOCAL, USERS)
    },
    "memory moved to no full path": marked(MEMORY, "notes/MEMORY.md")
    | {LOCAL: {"autoMemoryDirectory": "notes"}},
    "memory turned off": marked(MEMORY, "CLAUDE.md") | {LOCAL: {"autoMemoryEnabled": False}},
    "memory turned off by a variable": marked(MEMORY, "CLAUDE.md")
    | {USERS: {"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}},
}


def markers(text):
    # The host's warning quotes the first line that it cut off.
    return set(re.findall(r"Q_\w+", re.sub(r"WARNING: MEMORY\.md.*", "", text)))


def lay_out(world, files, name="app"):
    world.repo = world.folder / "up" / name
    world.repo.mkdir(parents=True)
    world.git("init", "--quiet")
    if any("FOLDER" in path for path in files):  # The host itself says how it names that.
        world.claude("Go", plugin=None)
        (folder,) = (claude_folder() / "projects").iterdir()
        files = {path.replace("FOLDER", folder.name): text for path, text in files.items()}
    for path, content in files.items():
        (file := world.repo / Path(path).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            file.symlink_to(content)
        elif isinstance(content, dict):
            file.write_text(json.dumps(content).replace("ROOT", str(world.repo)))
        else:
            file.write_text(content)


def from_host(world, top, path):
    """What the agent has at the start, and once it has read `path`."""
    (top / path).parent.mkdir(parents=True, exist_ok=True)
    (top / path).write_text("pass")
    world.model.script = steps(call("Read", file_path=str(top / path)))
    world.claude("Go", plugin=None, cwd=top)
    return [markers(request.text) for request in world.model.requests[-2:]]


def compare(world, top, path="sub/deep/a.py"):
    theirs, context = from_host(world, top, path), AgentContext(top)
    start = markers(as_text(context.files) + "\n" + context.skill_listing())
    assert [start, start | markers(as_text(context.for_path(path)))] == theirs
    assert theirs[1], "nothing reached the agent, so nothing was compared"
    return theirs[1]


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_agent_is_given_what_hardwon_says(world, name):
    lay_out(world, LAYOUTS[name])
    compare(world, world.repo)


@pytest.mark.parametrize("name", ["party 🎉", "long" * 50, "🎉" * 50 + "/é" * 60], ids=len)
def test_the_memory_of_a_folder_with_an_odd_name(world, name):
    lay_out(world, {MEMORY: "Q_memory"}, name)
    compare(world, world.repo)


@pytest.mark.parametrize(("value", "is_on"), [("1", False), ("0", True)])
def test_the_variable_for_memory_wins_over_the_setting(world, monkeypatch, value, is_on):
    lay_out(
        world, {MEMORY: "Q_memory", "CLAUDE.md": "Q_top", USERS: {"autoMemoryEnabled": not is_on}}
    )
    world.env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = value
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", value)
    assert ("Q_memory" in compare(world, world.repo)) == is_on


@pytest.mark.parametrize("place", [".claude/worktrees/side", "../side"])
def test_a_worktree(world, place):
    files = marked(MEMORY, "CLAUDE.md", "CLAUDE.local.md", ".claude/rules/a.md", "../CLAUDE.md")
    files |= marked(f"{place}/CLAUDE.md", f"{place}/.claude/rules/b.md")
    files |= {
        ".claude/skills/a/SKILL.md": described("Q_skill"),
        LOCAL: {"claudeMdExcludes": ["**/b.md"]},
    }
    lay_out(world, files)
    world.git("commit", "--quiet", "--allow-empty", "--message", "Start")
    world.git("worktree", "add", "--quiet", empty := world.folder / "empty")
    (empty / ".git").rename(world.repo / place / ".git")
    world.git("worktree", "repair", place)
    compare(world, (world.repo / place).resolve())


GLOBS = [
    *("*.[jt]s", "[a-c].ts", "[c-a].ts", "app/\\[id\\]/*", "app/[[]id]/*", "app/[id", "?.ts"),
    *("*.TS", "SRC/*.ts", "É.ts", "*.{ts,js}", "{src,lib}/*.{ts,js}", "{a,{b,c}}.ts"),
    *("src", "src/", "/src", "/a.ts", "a.ts/", "src/*", "src/**", "src/deep/**", "src/**/*.ts"),
    *("**/src/*.ts", "**/*", "**/", "s**/a.ts", "src/**.ts", "*.@(ts|js)", "my file.ts"),
    *("a.ts, b.js", "*.ts, !a.ts", "!a.ts, *.ts", "src/**, !src/deep/**", "src/*, !src/a.ts"),
]
# The host takes these in a way that nobody means. For its own rules, Hardwon does not.
MISREAD = {"./src/*.ts": "src/a.ts", "app/[id]/*": "app/[id]/p.tsx", "*.[!j]s": "a.ts"}
FILES = [
    "a.ts",
    "lib/b.js",
    "src/a.ts",
    "src/deep/b.ts",
    "lib/src/C.TS",
    "app/[id]/p.tsx",
    "é.ts",
    "my file.ts",
]


@pytest.mark.parametrize("path", FILES)
def test_globs_match_the_same_files(world, path):
    globs = {f"Q_{number}": glob for number, glob in enumerate([*GLOBS, *MISREAD])}
    lay_out(world, {f".claude/rules/{n}.md": scoped(json.dumps(g), n) for n, g in globs.items()})
    matched = {globs[name] for name in compare(world, world.repo, path)}

    remember(world, *(skill(name, paths=glob) for name, glob in globs.items()))
    reading = calling(world, "Read", {"file_path": str(world.repo / path)})
    told = "".join(handover.for_call(reading) for _ in globs)  # A call brings only a few.
    ours = {globs[name] for name in markers(told)}
    assert ours - {*MISREAD} == matched - {*MISREAD}
    assert {glob for glob, meant in MISREAD.items() if meant == path} <= ours


@pytest.mark.parametrize(("glob", "path"), [("*.[jt]s", "a.ts"), ("makefile", "Makefile")])
def test_such_a_rule_reaches_a_real_session(world, glob, path):
    remember(world, skill("long", size=2_000, paths=[glob]))
    (world.repo / path).write_text("pass")
    world.model.script = steps(call("Read", file_path=str(world.repo / path)))
    world.claude("Go")
    assert ["BODY-long" in request.text for request in world.model.requests] == [False, True]


def test_a_rule_whose_export_the_host_skips_is_still_handed_over(world):
    world.hardwon("remember", "Q_rule holds.")
    world.hardwon("export")
    (world.repo / LOCAL).write_text(json.dumps({"claudeMdExcludes": ["**/rules/**"]}))
    world.claude("Go")
    assert "Q_rule" in world.model.requests[-1].text


@pytest.mark.parametrize(
    ("text", "lost"), [(numbered(230), 201), (numbered(122, "x" * 241), 101)], ids=["lines", "size"]
)
def test_audit_says_where_the_memory_is_cut_off(world, text, lost):
    lay_out(world, {MEMORY: f"<!-- A note. -->\n{text}".replace("Q_", "- Q_")})
    given = from_host(world, world.repo, "a.py")[0]
    assert markers(" ".join(rule["text"] for rule in world.json("audit")["rules"])) == given
    said = " ".join(world.hardwon("audit").stdout.split())
    assert f"From line {lost + 1} on," in said and "MEMORY.md never reaches the agent" in said


def test_audit_reads_the_rules_after_a_comment_and_none_within(world):
    lay_out(world, {"CLAUDE.md": COMMENTS} | marked("a.md"))
    found = {rule["line"]: markers(rule["text"]) for rule in world.json("audit")["rules"]}
    assert set().union(*found.values()) == from_host(world, world.repo, "a.py")[0]
    assert found[7] == {"Q_same_line"}
