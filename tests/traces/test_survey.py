from hardwon.traces.episodes import find_episode
from hardwon.traces.spans import span
from hardwon.traces.survey import survey
from support.traces import wrong_test_command


def test_a_mistake_made_in_two_sessions_recurs(world):
    for session in ("s1", "s2"):
        wrong_test_command(world.project, session)
    survey(world.project)
    found = survey(world.project)
    [group] = found.groups()
    assert (group.recurs, group.example.fix) == (True, "./check")
    assert found.totals == {"sessions": 2, "prompts": 2, "tool_calls": 6, "tool_errors": 2}
    assert [success.checks for success in found.successes] == [["./check"], ["./check"]]
    episode = find_episode(world.project, group.example.episode)
    assert group.example.detector.fires(episode)
    assert ">> $ pytest -q -> FAILED" in span(episode, group.example.call)
