"""The store as a whole: `$HARDWON_HOME`."""

from dataclasses import asdict
from pathlib import Path
from zlib import crc32

from filelock import FileLock

from hardwon import __version__
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.projects import exclusions, moves, worktrees
from hardwon.store import cache_file
from hardwon.store.project import Project
from hardwon.store.settings import Settings
from hardwon.text import read_text


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(locations.home())
        self.config = self.path / locations.CONFIG
        self.ledger = self.path / "spending.jsonl"
        try:
            locations.create_home(str(self.path))
        except ValueError as error:
            raise HardwonError(str(error)) from error

    def settings(self) -> Settings:
        """The settings as they are on disk now."""
        current = self._checked_settings()
        if current.exclude or (self.path / locations.EXCLUDED).exists():
            exclusions.refresh(str(self.path))  # A link among the folders may lead elsewhere now.
        return current

    def change_setting(self, name: str, value: object) -> Settings:
        from hardwon.store import config_file

        with FileLock(self.path / "config.lock"):
            config_file.change(self.config, name, value)
        return self.settings()

    def project(self, folder: Path | str) -> Project:
        """The project that `folder` belongs to. It is created at its first write."""
        if Path(folder).parent == (self.path / locations.PROJECTS).resolve():
            # Its folder in the store names a project whose path another one has taken.
            for project in self.projects():
                if project.name == Path(folder).name:
                    return project
        root, path = moves.find(str(self.path), str(folder))
        checkout = worktrees.checkout(root) or locations.find_worktree(str(folder))
        return Project(Path(path), Path(checkout or root))

    def projects(self) -> list[Project]:
        markers = sorted((self.path / locations.PROJECTS).glob(f"*/{locations.ROOT}"))
        roots = ((marker.parent, locations.read_line(str(marker))) for marker in markers)
        return [
            Project(path, Path(worktrees.checkout(root) or root)) for path, root in roots if root
        ]

    def last_activity(self) -> float:
        """When any session last did something."""
        marker = self.path / locations.ACTIVITY
        return marker.stat().st_mtime if marker.exists() else 0

    def _checked_settings(self) -> Settings:
        """Checking takes longer than most commands, so each text of the file is checked once."""
        if not self.config.exists():
            return Settings()
        text, kept = read_text(self.config), self.path / "cache/settings"
        source = crc32(ascii([__version__, Settings(), text]).encode())
        if checked := cache_file.load(kept, source):
            return Settings.of(checked)

        from hardwon.store import config_file

        settings = config_file.parse(text, self.config)
        cache_file.save(kept, source, asdict(settings))
        return settings
