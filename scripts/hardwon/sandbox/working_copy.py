"""A snapshot as a working tree, in a git repository of its own: one commit and no remote."""

import functools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.masking.key_files import is_key_file
from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.store.trees import Listing, copy_blobs, list_tree, stage

MAX_FILES = snapshots.MAX_FILES
MAX_BYTES = snapshots.MAX_BYTES
# Files arrive byte for byte, as the snapshot saved them.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
CONFIG = "[user]\n\tname = Developer\n\temail = developer@localhost\n[gc]\n\tauto = 0\n"
# Claude Code's sandbox puts empty files in these places, which `git status` would list.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules"),
    *(".ripgreprc", ".idea", ".vscode", ".mcp.json", ".claude"),
)
_STARTS_PROGRAMS = re.compile(
    r"(^|/)(\.mcp\.json|\.claude|\.claude/settings[^/]*\.json|\.claude/(.*/)?\.claude-plugin/.*)$"
)
# The commit's id is in the prompt, so it must not change from run to run.
_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2025-01-01T00:00:00Z")


def read_snapshot(store: Path, tree: str) -> Listing:
    """The files of a snapshot that a copy gets. Refuses one that is missing or too large."""
    try:
        files = _list(store, tree)
    except HardwonError as error:
        raise HardwonError(
            f"The snapshot {tree[:12]} is missing from {store}; it may have expired. "
            "Add the task again, or use a newer session."
        ) from error
    if excess := _excess(files):
        raise HardwonError(
            f"The working tree has {excess}, so it is not replayed. "
            "Put generated files and data in .gitignore."
        )
    return files


def create(copy: Path, store: Path, files: Listing, repository: Path, head: str) -> None:
    """Make `copy` hold `files`. What differs from the user's `head` shows as uncommitted."""
    (copy / ".git/info").mkdir(parents=True)
    git(copy, "init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")
    (copy / ".git/info/attributes").write_text(_ATTRIBUTES)
    (copy / ".git/config").write_text(CONFIG)
    copy_blobs(store, copy, files.values())
    stage(copy, files)
    git(copy, "checkout-index", "--all", "--index")

    committed, subject = files, b"Work so far"
    if head:
        # The commit may have been rebased away, or its repository deleted.
        with suppress(HardwonError):
            committed, subject = _fetch_head(copy, files, repository, head)
    if committed is not files:
        stage(copy, committed)
        git(copy, "update-index", "-q", "--refresh")
    tree = git(copy, "write-tree").decode().strip()
    commit = git(copy, "commit-tree", tree, input=subject, **_DATES).decode().strip()
    git(copy, "update-ref", "HEAD", commit)
    (copy / ".git/info/exclude").write_bytes(_personal_ignores(repository))


def write(folder: Path, store: Path, files: Listing) -> None:
    """Put files of a snapshot into `folder`. git replaces any link in the way, and follows none."""
    places = {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(folder) + ".index"}
    stage(store, files, **places)
    git(store, "checkout-index", "--all", "--force", input=None, **places)


def ignored(copy: Path, source: Path, also: Iterable[str]) -> list[str]:
    """What `source` has that git ignores and the copy does not track. Folders end in a slash."""
    listed = git(
        source,
        *("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
        *(f"--exclude={pattern}" for pattern in also),
        GIT_DIR=str(copy / ".git"),
        GIT_WORK_TREE=str(source),
    )
    return [os.fsdecode(path) for path in listed.split(b"\0") if path]


@functools.lru_cache(MAX_FILES)  # Every run of a trial asks about the same paths.
def is_withheld(path: str) -> bool:
    """Keys, and the files through which a project starts its own hooks and servers."""
    return is_key_file(path) or bool(_STARTS_PROGRAMS.search(path))


def without_large(files: Listing) -> Listing:
    """Those that a snapshot would not leave out for their size."""
    return {path: blob for path, blob in files.items() if blob.size <= snapshots.MAX_FILE_BYTES}


def _list(repository: Path, tree: str) -> Listing:
    return {p: blob for p, blob in list_tree(repository, tree).items() if not is_withheld(p)}


def _excess(files: Listing) -> str:
    size = sum(blob.size for blob in files.values())
    if len(files) > MAX_FILES:
        return f"{len(files):,} files, and the limit is {MAX_FILES:,}"
    return f"{size:,} bytes, and the limit is {MAX_BYTES:,}" if size > MAX_BYTES else ""


def _fetch_head(copy: Path, files: Listing, repository: Path, head: str) -> tuple[Listing, bytes]:
    # What a snapshot leaves out for its size would otherwise show as deleted.
    committed = without_large(_list(repository, head))
    if excess := _excess(committed):
        raise HardwonError(excess)
    copy_blobs(repository, copy, {*committed.values()} - {*files.values()})
    return committed, git(repository, "log", "-1", "--no-show-signature", "--format=%s", head)


def _personal_ignores(repository: Path) -> bytes:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    lists = (
        Path(locations.common_git_dir(str(repository)), "info/exclude"),
        settings / "git/ignore",
        Path.home() / ".gitignore_global",
    )
    patterns = [file.read_bytes() for file in lists if file.is_file()]
    return b"\n".join([*patterns, "\n".join(_PLACEHOLDERS).encode(), b""])
