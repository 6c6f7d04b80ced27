"""What every hook asks of a folder. The usual answer takes one small read, and loads no more."""

from __future__ import annotations

import os

from hardwon.disk import locations


def find_project(home: str, root: str, folder: str, search: bool) -> tuple[str, str]:
    """As `moves.find`, given `folder`'s root. Usually it takes one small read."""
    place = locations.read_place(locations.place_path(home, root))
    try:
        if os.path.isdir(folder) and place["inode"] == os.stat(root).st_ino:
            return root, os.path.join(home, locations.PROJECTS, place["project"])
    except (KeyError, OSError):
        pass
    if not (search or place) and os.path.isdir(folder):
        unmoved = locations.project_folder(home, root)
        if not os.path.exists(unmoved):
            return root, unmoved

    from hardwon.projects import moves

    return moves.find(home, folder)


def create_project(folder: str, root: str, sync: bool = False) -> None:
    if locations.read_line(os.path.join(folder, locations.ROOT)):
        return
    os.makedirs(os.path.join(folder, locations.RAW), exist_ok=True)
    locations.replace_file(os.path.join(folder, locations.ROOT), os.fsencode(root) + b"\n", sync)
    projects = os.path.dirname(folder)
    if (
        os.path.basename(projects) == locations.PROJECTS
    ):  # A replay's throwaway project is elsewhere.
        from hardwon.projects import moves

        moves.remember(os.path.dirname(projects), root, folder, sync)


def is_excluded(home: str, *folders: str) -> bool:
    """By `config.toml` as it is now, so that an edit by hand holds from the next hook on."""
    config = locations.read_config(home)
    if not config:
        return False
    *excluded, source = locations.read_line(os.path.join(home, locations.EXCLUDED)).split("\n")
    if source != locations.stamp(config):
        if locations.is_newer(home):
            return True  # Refreshing the list would write to it.
        from hardwon.projects import exclusions

        excluded = exclusions.refresh(home)
    return any(_covers(line, os.path.realpath(f)) for line in excluded for f in folders)


def _covers(folder: str, path: str) -> bool:
    """Only the disk knows whether another letter case, or form of an accent, is the same folder."""
    if locations.is_within(path, folder):
        return True
    top = os.sep.join(path.split(os.sep)[: folder.count(os.sep) + 1])
    is_alike = top.casefold() == folder.casefold()
    if not is_alike and (top.isascii() or folder.isascii()):
        return False
    try:
        return os.path.samefile(top, folder)
    except OSError:
        return is_alike and not os.path.exists(top)  # With the folder gone, privacy wins.
