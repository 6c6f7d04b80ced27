"""A frozen memory is handed over as usual, and refuses every change."""

from pathlib import Path

from hardwon.errors import HardwonError
from hardwon.store.project import Project


def is_frozen(project: Project) -> bool:
    return _marker(project).exists()


def set_frozen(project: Project, frozen: bool) -> None:
    # Under the lock, a change that has passed `ensure_thawed` is committed before the freeze.
    with project.locked():
        if frozen:
            _marker(project).touch()
        else:
            _marker(project).unlink(missing_ok=True)


def ensure_thawed(project: Project) -> None:
    if is_frozen(project):
        raise HardwonError(
            "This project's memory is frozen, so nothing was changed. Run `hardwon thaw` first."
        )


def _marker(project: Project) -> Path:
    return project.path / "frozen"
