"""`config.toml`, which holds the settings that the user changed."""

from dataclasses import asdict
from pathlib import Path

import tomlkit
from pydantic import TypeAdapter, ValidationError
from tomlkit.exceptions import TOMLKitError

from hardwon.disk.locations import replace_file
from hardwon.errors import HardwonError, Misuse
from hardwon.projects import exclusions
from hardwon.store.settings import ROLES, ReaderSettings, Settings, check_name, no_such_setting
from hardwon.text import read_text


def parse(text: str, path: Path) -> Settings:
    return _validate(_document(text, path), f"{path}: ")


def change(path: Path, name: str, value: object) -> None:
    """Set one setting, keeping the user's comments. It also repairs a bad value of that one."""
    check_name(name)
    document = _document(read_text(path) if path.exists() else "", path)
    document.setdefault("version", 1)
    section, _, key = name.rpartition(".")
    table = document.setdefault(section, tomlkit.table()) if section else document
    table[key] = value
    table[key] = _validate(document).flat()[name]
    replace_file(str(path), tomlkit.dumps(document).encode())


def _document(text: str, path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise HardwonError(
            f"{path} is not valid TOML: {error}. Correct it, or delete it to get the defaults."
        ) from error


def _validate(document: tomlkit.TOMLDocument, where: str = "") -> Settings:
    values = document.unwrap()
    if isinstance(values.get("exclude"), str):
        values["exclude"] = [values["exclude"]]
    try:
        settings = TypeAdapter(Settings).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        problem = f"{name} cannot be {fault['input']!r}. "
        if fault["type"] == "unexpected_keyword_argument":
            problem = no_such_setting(name)
        elif fault["type"] == "string_pattern_mismatch":
            problem += "Start it with http:// or https://."
        elif fault["type"] == "dataclass_type":
            problem += f"It is a section, with settings such as {name}.model."
        else:
            problem += f"{fault['msg']}."
        raise (HardwonError if where else Misuse)(where + problem) from error
    try:
        for entry in settings.exclude:
            exclusions.meant_by(entry)
    except ValueError as error:
        raise (HardwonError if where else Misuse)(f"{where}In exclude, {error}.") from error
    for role in ROLES:
        if "small" not in values.get(role, {}):
            settings.role(role).small = settings.role(role).free
    # These see the user's sessions, so they stay where the user has chosen to keep those.
    maintainer = settings.maintainer
    for role in ("reader", "judge"):
        own = values.get(role, {})
        if "base_url" not in own and (maintainer.base_url or maintainer.free):
            names = [*own, "small"] if "free" in own else own
            chosen = {name: getattr(settings.role(role), name) for name in names}
            setattr(settings, role, ReaderSettings(**asdict(maintainer) | chosen))
    return settings
