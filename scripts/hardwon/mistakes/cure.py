"""A cure: what got the agent past a mistake. It is put into words only for display."""

from typing import Literal, NamedTuple

Way = Literal[
    "",
    "reword",
    "replace",
    "prepare",
    "clear",
    "go to folder",
    "go to top",
    "other path",
    "read a part",
    "let a tool rewrite",
    "rewrite",
    "edit another",
    "leave out",
]
_IN_WORDS: dict[Way, str] = {
    "": "{guidance}",
    "replace": "run `{subject}` instead",
    "prepare": "run `{subject}` first",
    "clear": "delete what is stale in {subject} first",
    "go to folder": "run it in {subject}",
    "go to top": "go back to the top folder first",
    "other path": "the file is {subject}",
    "read a part": "search it, or read a part with offset and limit",
    "let a tool rewrite": "let the tool rewrite the files",
    "rewrite": "in {subject}, write: {swaps[0].new}",
    "edit another": "edit {subject} instead",
    "leave out": "do not run `{subject}`",
}


class Swap(NamedTuple):
    """A piece of text in place of another. Either may be empty."""

    old: str
    new: str

    def describe(self) -> str:
        if self == QUOTING:
            return "quote the argument"
        if self.old and self.new:
            return f"write `{self.new}` for `{self.old}`"
        return f"add `{self.new}`" if self.new else f"drop `{self.old}`"


QUOTING = Swap("", "'")  # Stands for any kind of quotation mark, and for a backslash.


class Cure(NamedTuple):
    """A session may show the call that worked, or the way in which it differs, or both. Where it
    shows neither, the error may say what to do."""

    call: str = ""  # In one line, and nothing but the call.
    way: Way = ""
    subject: str = ""  # The command, file or folder that the way is about.
    swaps: tuple[Swap, ...] = ()
    guidance: str = ""  # In the error's own words, which are as little to be trusted as any output.

    def __bool__(self) -> bool:
        return bool(self.call or self.way or self.guidance)

    @property
    def in_general(self) -> "Cure":
        """What it shares with the same cure in another session."""
        return self._replace(call="", guidance="")

    def describe(self) -> str:
        """Its way, such as: run `make gen` first."""
        if self.way == "reword":
            return ", ".join(swap.describe() for swap in self.swaps)
        return _IN_WORDS[self.way].format(**self._asdict())


def reworded(call: str, swaps: tuple[Swap, ...]) -> Cure:
    return Cure(call, "reword" if swaps else "", swaps=swaps)
