"""What code finds in a trace: mistakes, and episodes that went well."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hardwon.traces.detectors import Detector

Kind = Literal["command", "path", "check", "rejection", "correction", "retry", "disputed", "note"]

# For sorting: what a wasted call weighs beside its own text, and what the user's time weighs.
_TOKENS_A_CALL = 1000
_TOKENS_A_PROMPT = 4000


class _Finding(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Cost(_Finding):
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


class Mistake(_Finding):
    signature: str = Field(description="The same for the same mistake in any session.")
    kind: Kind
    session: str
    episode: str = Field(description="The episode's ref.")
    call: str = Field("", description="The id of the step that went wrong, if it was one step.")
    cause: str = Field("", description="For a lint failure, the id of the edit that led to it.")
    at: float = 0
    model: str = ""
    failed: str = Field("", description="The command or call, in one line.")
    error: str = Field("", description="The telling lines of its output.")
    fix: str = Field("", description="What then worked.")
    user_said: str = ""
    detector: Detector | None = Field(None, description="Fires on this episode.")
    step: Detector | None = Field(None, description="A call that shows the step got done.")
    chance: Detector | None = Field(None, description="A call that could have been this mistake.")
    cost: Cost = Cost()
    noise: str = Field("", description="Why it holds no lesson; empty if it may hold one.")
    headless: bool = False


class Success(_Finding):
    """An episode that changed files, ended on green checks, and drew no complaint."""

    ref: str
    session: str
    at: float
    checks: list[str] = Field(description="The check commands that ended green.")
    was_red: bool = Field(False, description="One of them was red earlier in the episode.")
    headless: bool = False
