"""The `hardwon` command of a checkout: a link to its `scripts/run`."""

import os
import shutil
from pathlib import Path

from hardwon.disk import locations


def link_path() -> Path:
    return Path.home() / ".local/bin/hardwon"


def add() -> str:
    """Make `hardwon` runnable where that falls to us, and say what was done."""
    script, link = Path(locations.plugin_root(), "scripts/run"), link_path()
    if not script.exists():
        return "" if shutil.which("hardwon") else "No `hardwon` is on PATH: use the slash commands."
    if os.path.lexists(link) and not _is_ours(link):
        return f"{link} is another program, and stays. In place of `hardwon`, run {script}."
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(script)
    except OSError as error:
        return f"Could not create {link}: {error.strerror}. In place of `hardwon`, run {script}."
    on_path = any(Path(folder) == link.parent for folder in os.get_exec_path())
    advice = "" if on_path else f" Add {link.parent} to your PATH to use it."
    return f"Linked the `hardwon` command at {link}.{advice}"


def remove() -> bool:
    is_ours = _is_ours(link_path())
    if is_ours:
        link_path().unlink()
    return is_ours


def _is_ours(link: Path) -> bool:
    """Whether it leads to a checkout of Hardwon, or to where one was before it moved."""
    if not link.is_symlink():
        return False
    target = link.parent / link.readlink()
    is_beside_package = (target.parent / "hardwon/__main__.py").exists()
    return target.parts[-2:] == ("scripts", "run") and (is_beside_package or not target.exists())
