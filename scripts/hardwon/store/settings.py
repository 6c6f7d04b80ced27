"""The settings, and `config.toml`, which holds those that the user changed."""

import difflib
from pathlib import Path
from typing import Any, Literal

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from tomlkit.exceptions import TOMLKitError

from hardwon.errors import HardwonError, Misuse
from hardwon.live.layout import replace_file
from hardwon.store.text import read_text

Role = Literal["maintainer", "proposer", "replay"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class RoleSettings(_Section):
    model: str = Field("sonnet", description="The model that this role uses.")
    base_url: str = Field(
        "",
        pattern=r"^(https?://\S+)?$",
        description="An endpoint that speaks the Messages API. Empty: Claude Code's own.",
    )
    free: bool = Field(False, description="A local model: counted in tokens, not money.")


class ReplaySettings(RoleSettings):
    model: str = Field("", description="The model of replays. Empty: the one that you work with.")
    system_prompt: str = Field("", description="For small models: replaces Claude Code's own.")
    tools: list[str] = Field([], description="For small models: replaces Claude Code's own tools.")


class Settings(_Section):
    version: Literal[1] = 1
    learn: bool = Field(False, description="Your consent to model calls between sessions.")
    daily_usd: float = Field(
        2, ge=0, description="Dollars a day, over all projects. Carries over for up to a week."
    )
    idle_minutes: float = Field(10, ge=0, description="Minutes of quiet before learning starts.")
    auto_accept: bool = Field(False, description="Put edits that are proved `better` into force.")
    learn_from_headless: bool = Field(False, description="Also learn from `claude -p` and the SDK.")
    exclude: list[str] = Field([], description="Folders that are never recorded.")
    maintainer: RoleSettings = RoleSettings()
    proposer: RoleSettings = RoleSettings()
    replay: ReplaySettings = ReplaySettings()

    @field_validator("exclude", mode="before")
    @classmethod
    def _one_folder_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    def role(self, role: Role) -> RoleSettings:
        settings: RoleSettings = getattr(self, role)
        return settings

    def flat(self) -> dict[str, Any]:
        """Every setting by its dotted name."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(exclude={"version"}).items():
            if isinstance(value, dict):
                flat |= {f"{name}.{key}": item for key, item in value.items()}
            else:
                flat[name] = value
        return flat


def check_name(name: str) -> None:
    if name not in Settings().flat():
        raise Misuse(f"There is no setting '{name}'. {_suggestion(name)}")


def load(path: Path) -> Settings:
    return _validate(_document(path), f"{path}: ")


def change(path: Path, name: str, value: object) -> None:
    """Set one setting, keeping the user's comments. It also repairs a bad value of that one."""
    check_name(name)
    document = _document(path)
    document.setdefault("version", 1)
    section, _, key = name.rpartition(".")
    table = document.setdefault(section, tomlkit.table()) if section else document
    table[key] = value
    table[key] = _validate(document).flat()[name]
    replace_file(str(path), tomlkit.dumps(document).encode())


def _document(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(path) if path.exists() else "")
    except TOMLKitError as error:
        raise HardwonError(
            f"{path} is not valid TOML: {error}. Correct it, or delete it to get the defaults."
        ) from error


def _validate(document: tomlkit.TOMLDocument, where: str = "") -> Settings:
    try:
        return Settings.model_validate(document.unwrap())
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            problem = f"There is no setting '{name}'. {_suggestion(name)}"
        elif fault["type"] == "string_pattern_mismatch":
            problem = f"{name} cannot be {fault['input']!r}. Start it with http:// or https://."
        else:
            problem = f"{name} cannot be {fault['input']!r}. {fault['msg']}."
        raise (HardwonError if where else Misuse)(where + problem) from error


def _suggestion(name: str) -> str:
    close = difflib.get_close_matches(name.lower(), Settings().flat(), n=1)
    return f"Did you mean '{close[0]}'?" if close else "`hardwon config` lists them."
