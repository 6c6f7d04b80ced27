"""What code finds in a trace: mistakes, and episodes that went well."""

from hashlib import sha256
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from hardwon.mistakes.cure import Cure
from hardwon.text import one_line
from hardwon.traces.detectors import Detector
from hardwon.wording import is_for_good

Kind = Literal[
    "command",
    "path",
    "check",
    "rejection",
    "correction",
    "disputed",
    "note",
    "request",
    "preference",
    "convention",
]
# What the user asks for, where no one step of the agent's was at fault.
WISHES = ("request", "preference", "convention")
# How a wish was said: see `reader.md`. With `ignored`, the agent had it in its auto memory by then.
SaidAs = Literal["", "passing", "standing", "everywhere", "repeated", "ignored"]

# For sorting: what a wasted call weighs beside its own text, and what the user's time weighs.
_TOKENS_A_CALL = 1000
_TOKENS_A_PROMPT = 4000


def mistake_id(*cause: str) -> str:
    """Pages, proposals and tasks link by this. It comes from the cause, never from our wording."""
    return "m" + sha256(ascii(cause).encode()).hexdigest()[:10]


class Cost(BaseModel):
    """What was wasted. Tokens are estimated from the text of the wasted calls."""

    calls: int = 0
    tokens: int = 0
    prompts: int = Field(0, description="The times that the user had to step in.")

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            calls=self.calls + other.calls,
            tokens=self.tokens + other.tokens,
            prompts=self.prompts + other.prompts,
        )

    @property
    def weight(self) -> int:
        """One number to sort by."""
        return self.calls * _TOKENS_A_CALL + self.prompts * _TOKENS_A_PROMPT + self.tokens


class Mistake(BaseModel):
    id: str = Field(description="The same for the same cause in any session.")
    signature: str = Field(description="A sentence for people.")
    kind: Kind
    session: str
    episode: str = Field(description="The episode's ref.")
    call: str = Field("", description="The id of the step that went wrong, if it was one step.")
    cause: str = Field("", description="For a lint failure, the id of the edit that led to it.")
    at: float = 0
    model: str = ""
    failed: str = Field("", description="The command or call, in one line.")
    error: str = Field("", description="The telling lines of its output.")
    cure: Cure = Cure()
    user_said: str = ""
    message: str = Field("", description="The ref of the user's message, if only that shows it.")
    scope: Literal["", "project", "personal"] = Field("", description="As the reader sees it.")
    said_as: SaidAs = Field("", description="Empty if only its wording can tell.")
    lint_rule: str = ""
    detector: Detector | None = Field(None, description="Fires on this episode.")
    step: Detector | None = Field(None, description="A call that shows the step got done.")
    chance: Detector | None = Field(None, description="A call that could have been this mistake.")
    cost: Cost = Cost()
    noise: str = Field("", description="Why it holds no lesson; empty if it may hold one.")
    headless: bool = False
    routine: bool = Field(False, description="A request for steps that the user starts at will.")

    # The cure for display, under the names that JSON output and a proposal's example give it.
    @computed_field
    def fix(self) -> str:
        return self.cure.call

    @computed_field
    def change(self) -> str:
        return self.cure.describe()

    @property
    def is_with_task(self) -> bool:
        """Whether the user said it along with the task, before anything could go wrong."""
        return self.message == self.episode

    @property
    def is_standing(self) -> bool:
        """Whether the user's own words make it a wish for later work."""
        if self.kind == "note" or self.said_as in ("standing", "everywhere"):
            return True
        return not self.said_as and is_for_good(self.user_said)

    @property
    def needs_no_second(self) -> bool:
        """Whether this one occasion is enough for a proposal."""
        return self.is_standing or self.said_as == "ignored"

    @property
    def own_sentence(self) -> str:
        """For storing. A lesson's signature may come from a session that is held out, or erased."""
        is_shared = self.scope or (self.message and self.kind in (*WISHES, "note", "rejection"))
        return f"the user said: {one_line(self.user_said, 120)}" if is_shared else self.signature


class Success(BaseModel):
    """An episode that changed files, ended on green checks, and drew no complaint."""

    ref: str
    session: str
    at: float
    checks: list[str] = Field(description="The check commands that ended green.")
    was_red: bool = Field(False, description="One of them was red earlier in the episode.")
    headless: bool = False
