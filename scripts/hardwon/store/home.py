"""The store as a whole: `$HARDWON_HOME`."""

import os
from pathlib import Path

from filelock import FileLock

from hardwon.errors import HardwonError
from hardwon.live import layout
from hardwon.store import settings
from hardwon.store.project import Project
from hardwon.store.settings import Settings


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(layout.home())
        self.config = self.path / "config.toml"
        self.ledger = self.path / "spending.jsonl"
        try:
            layout.create_home(str(self.path))
        except ValueError as error:
            raise HardwonError(str(error)) from error

    def settings(self) -> Settings:
        """The settings as they are on disk now. Reading them puts a hand edit into force."""
        current = settings.load(self.config)
        excluded = "\n".join(os.path.realpath(os.path.expanduser(f)) for f in current.exclude if f)
        for_hooks = str(self.path / layout.EXCLUDED)
        if excluded != layout.read_line(for_hooks):
            layout.replace_file(for_hooks, os.fsencode(excluded))
        return current

    def change_setting(self, name: str, value: object) -> Settings:
        with FileLock(self.path / "config.lock"):
            settings.change(self.config, name, value)
        return self.settings()

    def project(self, folder: Path | str) -> Project:
        """The project that `folder` belongs to. It is created at its first write."""
        root = layout.project_root(str(folder))
        return Project(Path(layout.project_folder(str(self.path), root)), Path(root))

    def projects(self) -> list[Project]:
        return [
            Project(marker.parent, Path(layout.read_line(str(marker))))
            for marker in sorted((self.path / layout.PROJECTS).glob(f"*/{layout.ROOT}"))
        ]

    def last_activity(self) -> float:
        """When any session last did something."""
        marker = self.path / layout.ACTIVITY
        return marker.stat().st_mtime if marker.exists() else 0
