"""The store as a whole: `$HARDWON_HOME`."""

import os
from dataclasses import asdict
from pathlib import Path
from zlib import crc32

from hardwon import __version__
from hardwon.errors import HardwonError
from hardwon.live import layout
from hardwon.store import sealed
from hardwon.store.project import Project
from hardwon.store.settings import Settings
from hardwon.store.text import read_text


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
        current = self._checked_settings()
        excluded = "\n".join(os.path.realpath(os.path.expanduser(f)) for f in current.exclude if f)
        for_hooks = str(self.path / layout.EXCLUDED)
        if excluded != layout.read_line(for_hooks):
            layout.replace_file(for_hooks, os.fsencode(excluded))
        return current

    def change_setting(self, name: str, value: object) -> Settings:
        from filelock import FileLock

        from hardwon.store import config_file

        with FileLock(self.path / "config.lock"):
            config_file.change(self.config, name, value)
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

    def _checked_settings(self) -> Settings:
        """Checking takes longer than most commands, so each text of the file is checked once."""
        if not self.config.exists():
            return Settings()
        text, kept = read_text(self.config), self.path / "cache/settings"
        source = crc32(ascii([__version__, Settings(), text]).encode())
        if checked := sealed.load(kept, source):
            return Settings.of(checked)

        from hardwon.store import config_file

        settings = config_file.parse(text, self.config)
        sealed.save(kept, source, asdict(settings))
        return settings
