"""Which repository a worktree belonged to, when it was removed before Hardwon saw it.

git keeps no record of a removed worktree. A transcript has its path and its branch, and Codex's
also the URL of its repository.
"""

import os
from contextlib import suppress
from pathlib import Path

from hardwon.disk import locations
from hardwon.projects import worktrees

# Any repository may have these, so they point to none.
_COMMON_BRANCHES = ("", "HEAD", "main", "master", "trunk", "develop", "development", "dev")
_SEPARATORS = "-_./"


def repository_of(gone: Path, branch: str, known: list[Path]) -> Path | None:
    """Among the repositories beside `gone`. None unless the evidence points to exactly one."""
    top = next((p for p in reversed([gone, *gone.parents]) if not os.path.isdir(p)), gone)
    # As `app-fix`, or as `app.worktrees/fix`, whose parent may still be there.
    beside = {*_repositories_in(top.parent), *_repositories_in(top.parent.parent)}
    for root in sorted({*beside, *known}):
        if any(map(gone.is_relative_to, worktrees.linked(str(root)))):
            return root
    if branch in _COMMON_BRANCHES:
        return None
    named = {root for root in beside if _is_named_after(gone, root)}
    knowing = {root for root in beside if _knows(root, branch)}
    is_named_for_branch = branch.rpartition("/")[2] in str(gone.relative_to(top.parent))
    for found in (named & knowing, *([knowing, named] if is_named_for_branch else [])):
        if found:
            return found.pop() if len(found) == 1 else None
    return None


def clone_of(remote: str, folders: set[str]) -> Path | None:
    """The one repository among those of `folders` that has this remote."""
    found = set()
    for root in {locations.project_root(folder) for folder in folders if os.path.isdir(folder)}:
        git_dir = locations.git_dir_of(root)
        if git_dir and remote in locations.read_line(os.path.join(git_dir, "config")).split():
            found.add(Path(root))
    return found.pop() if len(found) == 1 else None


def _repositories_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        found = [str(path) for path in folder.iterdir() if locations.git_dir_of(str(path))]
        return [Path(locations.project_root(path)) for path in found]
    return []


def _is_named_after(gone: Path, root: Path) -> bool:
    stem = str(root).removesuffix(".git")
    return str(gone).startswith(tuple(stem + separator for separator in _SEPARATORS))


def _knows(root: Path, branch: str) -> bool:
    """Whether the repository has the branch, or has merged it."""
    git_dir = Path(locations.git_dir_of(str(root)))
    with suppress(OSError, ValueError):
        return (
            (git_dir / "refs/heads" / branch).is_file()
            or (git_dir / "refs/remotes/origin" / branch).is_file()
            or f"/{branch}\n" in locations.read_line(str(git_dir / "packed-refs")) + "\n"
            or f"\tmerge {branch}:" in locations.read_line(str(git_dir / "logs/HEAD"))
        )
    return False
