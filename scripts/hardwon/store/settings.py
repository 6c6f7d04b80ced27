"""The settings, as plain classes: every command reads them, and pydantic is slow to load.

`config_file.py` has pydantic check them, by each field's `metadata`, when the file changes.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from hardwon.errors import Misuse
from hardwon.text import did_you_mean

Role = Literal["reader", "maintainer", "proposer", "replay", "judge"]
ROLES: tuple[Role, ...] = ("reader", "maintainer", "proposer", "replay", "judge")
_STRICT = {"extra": "forbid", "allow_inf_nan": False}


@dataclass
class RoleSettings:
    __pydantic_config__ = _STRICT

    model: str = "sonnet"
    # An endpoint that speaks the Messages API. Empty: Claude Code's own.
    base_url: str = field(default="", metadata={"pattern": r"^(https?://\S+)?$"})
    free: bool = False  # Counted in tokens, not money.
    small: bool = False  # See `model/profile.py`. Unless it is set, it is the same as `free`.

    @property
    def key(self) -> str:
        """Paid work is stored under this. Its spelling is fixed, or that work would be lost."""
        return f"RoleSettings({self._key_fields})"

    @property
    def _key_fields(self) -> str:
        fields = f"model={self.model!r}, base_url={self.base_url!r}, free={self.free}"
        return fields if self.small == self.free else f"{fields}, small={self.small}"


@dataclass
class ReaderSettings(RoleSettings):
    """The reader's and the judge's.

    Unless it has a `base_url`, `config_file.py` has it follow a maintainer that has one.
    """

    model: str = "haiku"


@dataclass
class ReplaySettings(RoleSettings):
    model: str = ""  # Empty: the one that the user works with.
    # For small models, these replace Claude Code's own.
    system_prompt: str = ""
    tools: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        own = f"system_prompt={self.system_prompt!r}, tools={self.tools!r}"
        return f"ReplaySettings({self._key_fields}, {own})"


@dataclass
class Settings:
    __pydantic_config__ = _STRICT

    version: Literal[1] = 1
    learn: bool = False  # Consent to model calls between sessions.
    daily_usd: float = field(default=2, metadata={"ge": 0})  # Over all projects.
    # On a subscription: no learning once a usage window is this full.
    max_quota_percent: float = field(default=70, metadata={"ge": 0, "le": 100})
    idle_minutes: float = field(default=10, metadata={"ge": 0})  # Of quiet, before learning starts.
    auto_accept: bool = False  # Put edits that are proved `better` into force.
    learn_from_headless: bool = False  # Also learn from `claude -p` and the SDK.
    learn_from_codex: bool = False  # Consent to sending Codex's sessions to these models too.
    exclude: list[str] = field(default_factory=list)  # Folders that are never recorded.
    personal_dir: str = ""  # A folder that also holds the personal rules, as for dotfiles.
    reader: ReaderSettings = field(default_factory=ReaderSettings)
    maintainer: RoleSettings = field(default_factory=RoleSettings)
    proposer: RoleSettings = field(default_factory=RoleSettings)
    replay: ReplaySettings = field(default_factory=ReplaySettings)
    judge: ReaderSettings = field(default_factory=ReaderSettings)

    @classmethod
    def of(cls, checked: dict[str, Any]) -> "Settings":
        """The inverse of `asdict`."""
        roles: dict[str, Any] = {role: type(cls().role(role))(**checked[role]) for role in ROLES}
        return cls(**checked | roles)

    def role(self, role: Role) -> RoleSettings:
        settings: RoleSettings = getattr(self, role)
        return settings

    def flat(self) -> dict[str, Any]:
        """Every setting by its dotted name."""
        flat: dict[str, Any] = {}
        for name, value in asdict(self).items():
            if isinstance(value, dict):
                flat |= {f"{name}.{key}": item for key, item in value.items()}
            elif name != "version":
                flat[name] = value
        return flat


def check_name(name: str) -> None:
    if name not in Settings().flat():
        raise Misuse(no_such_setting(name))


def no_such_setting(name: str) -> str:
    hint = did_you_mean(name.lower(), Settings().flat()) or "`hardwon config` lists them."
    return f"There is no setting '{name}'. {hint}"
