import stat
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from hardwon.report.charts import occurrences


def test_it_is_private_outside_the_repository_and_erased_by_forget(learned):
    path = Path(learned.json("report")["path"])

    assert path.parent == learned.project.cache and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "content=\"default-src 'none';" in path.read_text()
    assert learned.git("status", "--porcelain") == ""
    learned.hardwon("forget", "s3", "--yes")
    assert not path.exists()


def test_output_replaces_a_report_but_no_other_file(world):
    for _ in range(2):
        assert "excerpts" in world.hardwon("report", "--output", "out/r.html").stdout
    assert stat.S_IMODE((world.repo / "out/r.html").stat().st_mode) == 0o600

    assert "not a report" in world.hardwon("report", "-o", "README.md", code=1).stderr
    assert (world.repo / "README.md").read_text() == "An app.\n"


def test_damaged_files_are_named_and_the_rest_is_there(learned):
    damaged = {
        "proposals/p2.json": "{",
        "wiki/patterns/check-first.md": "---\nkind: odd\n---\n",
        "skills/empty/SKILL.md": "",
        "skills/run-check/PURPOSE.md": "---\nversion: 9\n---\n",
    }
    for path, text in damaged.items():
        (learned.project.path / path).parent.mkdir(exist_ok=True)
        (learned.project.path / path).write_text(text)

    page = Path(learned.json("report")["path"]).read_text()

    assert "4 files could not be read" in page and all(path in page for path in damaged)
    assert all(f'id="{id}"' in page for id in ("proposal/p1", "skill/run-check"))
    assert learned.json("why", "run-check")["records"][0]["handed_over"] == 1
    assert "p2.json is damaged" in learned.hardwon("why", "p2", code=1).stderr


@pytest.mark.parametrize(
    ("days", "unit"), [(1, "day"), (60, "day"), (365, "week"), (900, "3 weeks")]
)
def test_a_chart_counts_every_occurrence_in_few_bars(days, unit):
    moments = [datetime(2024, 1, 3, 23, 30) + timedelta(days=n) for n in range(days)]
    times = [moment.timestamp() for moment in moments]

    chart = occurrences(times, {"last": times[-1]}, {date.fromtimestamp(at) for at in times})

    assert chart.timeline.unit == unit and len(chart.bars) <= 60
    assert sum(bar.total for bar in chart.bars) == days
    assert chart.bars[0].x >= 0 and chart.bars[-1].x + chart.bars[-1].width <= 100
    assert 100 - 100 / chart.timeline.size <= chart.marks[0].x <= 100
