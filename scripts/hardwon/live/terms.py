"""Cutting text into the terms that prompts and skills are matched by, in any script."""

# The Cyrillic letters are meant.
# ruff: noqa: RUF001

_FILLER = """
a about above after again all already also always am an and another any anything are as at be
because been before being below between both but by can cannot could did do does doing don done
down during each either else etc even ever every few for from had has have having he her here him
his how however if in instead into is isn it its itself just let like ll may maybe me might more
most much must my never no nor not now of off ok okay on once one only onto or other our out over
own per please re really same shall she should since so some something still such than thank thanks
that the their them then there these they this those though through thus to too under until up upon
us use used uses using ve very via was we well were what whatever when whenever where whether which
while who whose why will with within without would yes yet you your skill skills
без бы был была были было быть вот все всё вы где да для до его если есть еще ещё же за из или их
как когда ли мне мы на надо не нет но нужно он она они от по под пожалуйста после при так там то
только ты уже что чтобы это этот эту используй
"""
_FILLERS = frozenset(_FILLER.split())
_ENDINGS = (
    "ations ation ating ated ates ate ings ing ions ion ments ment ers er ies ied es ed s e y"
)
_ENGLISH = tuple(_ENDINGS.split())
_RUSSIAN = "аеийоуыьэюяё"
_HIRAGANA, _KATAKANA, _IDEOGRAPHS = "\u3040", "\u30a0", "\u3100"


def terms(text: str) -> list[tuple[str, str]]:
    """Each term in order, with the word that gave it. Words that say nothing are left out."""
    text = text.lower()
    breaks = {ord(c): " " for c in set(text) if not c.isalnum()}
    found = []
    for word in text.translate(breaks).split():
        for piece in (word,) if word.isascii() else _pieces(word):
            if len(piece) > 1 and piece not in _FILLERS and not piece.isdigit():
                found.append((_stem(piece), piece))
    return found


def pairs(found: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Neighbouring terms as one: `pull request` says more than `pull` and `request` do."""
    return [
        (f"{min(a, b)} {max(a, b)}", f"{first} {second}")
        for (a, first), (b, second) in zip(found, found[1:])
        if a != b
    ]


def _stem(word: str) -> str:
    """A rough stem. It only has to be the same for most forms of a word."""
    if "а" <= word[0] <= "ё":
        for ending in ("ами", "ями", "ого", "ть", "ов", "ах", "ях", "ам", "ом", "ем", "ых"):
            if word.endswith(ending) and len(word) > len(ending) + 2:
                word = word[: -len(ending)]
                break
        return (word[:3] + word[3:].rstrip(_RUSSIAN))[:6].replace("ё", "е")
    if word.endswith(_ENGLISH):
        for ending in _ENGLISH:
            if word.endswith(ending) and len(word) - len(ending) >= 3:
                word = word[: -len(ending)]
                break
    return (word[:-1] if len(word) > 3 and word[-1] == word[-2] else word)[:8]


def _pieces(word: str) -> list[str]:
    """Japanese and Chinese have no spaces. A change of script ends a word, ideographs count in
    overlapping twos, and hiragana, which mostly carries grammar, is dropped."""
    runs: list[list[str]] = []
    for character in word:
        script = max(s for s in ("", _HIRAGANA, _KATAKANA, _IDEOGRAPHS) if s <= character)
        if runs and runs[-1][0] == script:
            runs[-1][1] += character
        else:
            runs.append([script, character])
    pieces = []
    for script, run in runs:
        if script == _IDEOGRAPHS:
            pieces += [run[start : start + 2] for start in range(len(run) - 1)]
        elif script != _HIRAGANA:
            pieces.append(run.rstrip("\u30fc"))
    return pieces
