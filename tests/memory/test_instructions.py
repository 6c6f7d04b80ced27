from hardwon.memory.agent_context import project_instructions
from hardwon.memory.instructions import (
    InstructionFile,
    rules,
)

TEXT = """\
---
paths: ["*.go"]
---
# Testing

@docs/more.md

Run the tests like this:

```sh
# not a heading
- not an item
```

- Never push to main
  - except for typos
- **Style:**
  - Use tabs
  - 空行を入れる
<!-- a comment -->
"""


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_rules_with_their_lines_and_headings():
    found = rules(InstructionFile("CLAUDE.md", TEXT))
    assert [(rule.line, rule.end_line, rule.heading) for rule in found] == [
        (8, 13, "Testing"),
        (15, 16, "Testing"),
        (18, 18, "Testing > Style"),
        (19, 19, "Testing > Style"),
    ]
    assert found[1].text == "- Never push to main\n  - except for typos"


def test_every_kind_of_file_is_found_once(tmp_path):
    names = ["CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/go/a.md", "AGENTS.md"]
    names += [".claude/skills/a/SKILL.md"]
    write(tmp_path, dict.fromkeys(names, "A rule."))
    (tmp_path / "CLAUDE.md").symlink_to("AGENTS.md")
    assert sorted(file.path for file in project_instructions(tmp_path)[0]) == sorted(names)


def test_imports_are_followed_safely(tmp_path):
    repo = tmp_path / "repo"
    write(tmp_path, {"outside.md": "Outside."})
    write(
        repo,
        {
            "CLAUDE.md": "See @docs/a.md, @gone.md and @.env or @link.md, @../outside.md.\n"
            "Ask @alice or me@example.com, not `@code.md`. Also @deploy.key\n```\n@code.md\n```",
            "docs/a.md": "@../CLAUDE.md @b\\ c.md",
            "docs/b c.md": "Deep.",
            **dict.fromkeys(["code.md", ".env", "deploy.key"], "Not for reading."),
        },
    )
    (repo / "link.md").symlink_to(".env")
    files, skipped = project_instructions(repo)
    assert [file.path for file in files] == ["CLAUDE.md", "docs/a.md", "docs/b c.md"]
    assert skipped.pop(str(tmp_path / "outside.md")).startswith("It is outside the project.")
    assert skipped == {
        "gone.md": "There is no such file.",
        ".env": "It may hold secrets.",
        "deploy.key": "It may hold secrets.",
    }
