"""What differs for a small model, which is asked for less, one thing at a time."""

from dataclasses import dataclass, field, replace

from hardwon.store.home import Home
from hardwon.store.settings import Role


@dataclass(frozen=True)
class Profile:
    # The model only words things, in a narrow form, and code decides the rest.
    wording_only: bool = False
    output_tokens: int = 16_000  # For one typed reply, its thinking included.
    replay_tokens: int = 16_000  # For one reply of a replayed agent, which may write a file.
    past_tokens: int = 10_000  # Of the conversation that a dry replay resumes.
    thinks: bool = True
    silence_seconds: float = 120  # How long its endpoint may say nothing.
    messages_a_batch: int = 80  # For the reader.
    message_characters: int = 8_000
    # Failures and successes that the maintainer gets at once: from sessions, and in a training.
    cases_a_round: tuple[int, int] = (4, 2)
    runs_a_round: tuple[int, int] = (5, 3)
    folder: str = ""  # Where Claude Code runs. Empty: in a new, empty folder.
    variables: dict[str, str] = field(default_factory=dict)


LARGE = Profile()
SMALL = Profile(
    wording_only=True,
    output_tokens=900,  # Once it starts to repeat itself, it never stops.
    replay_tokens=900,
    past_tokens=2_500,
    thinks=False,
    silence_seconds=900,  # On a processor, it reads a long prompt slowly.
    messages_a_batch=1,
    message_characters=700,
    cases_a_round=(1, 1),
    runs_a_round=(1, 1),
    # These keep the prompt short and the same each time, so that its server can cache it.
    folder="/",
    variables={
        "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
        "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    },
)


def profile(home: Home, role: Role) -> Profile:
    settings = home.settings().role(role)
    if settings.small and not settings.free:  # Most hosted models think even when told not to.
        return replace(SMALL, output_tokens=LARGE.output_tokens, replay_tokens=LARGE.replay_tokens)
    return SMALL if settings.small else LARGE
