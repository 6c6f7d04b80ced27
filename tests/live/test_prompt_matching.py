import pytest

from hardwon.live.prompt_matching import match
from hardwon.memory.index.weights import term_weights
from support.library import LIBRARY, RELATED, UNRELATED
from support.memory import skill


def matcher(skills):
    index = {f"term:{term}": row for term, row in term_weights(skills).items()}
    index["names"] = [one.name for one in skills]
    return lambda prompt: [name for name, _, _ in match(index, prompt)]


@pytest.mark.parametrize("others", [0, 490])
def test_prompts_get_their_skill_and_unrelated_ones_get_none(others):
    crowd = [skill(f"x{n}", description=f"Use when running tool{n} tests.") for n in range(others)]
    matches = matcher(LIBRARY + crowd)
    assert [(prompt, *matches(prompt)[:1]) for prompt, _ in RELATED] == RELATED
    assert [matches(prompt) for prompt in UNRELATED] == [[]] * len(UNRELATED)
    assert matches(" ".join(UNRELATED * 500)) == []


@pytest.mark.parametrize(("prompt", "name"), RELATED)
def test_one_skill_alone_is_matched_too(prompt, name):
    matches = matcher([one for one in LIBRARY if one.name == name])
    assert matches(prompt) == [name]
    assert not any(map(matches, UNRELATED))
