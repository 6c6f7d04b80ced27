"""A throwaway copy of the user's work at one moment, with its dependencies in place."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field, field_validator

from hardwon.disk import locations
from hardwon.errors import HardwonError, ModelUnavailable
from hardwon.memory.agent_context import project_variables
from hardwon.model.host import claude_folder
from hardwon.sandbox import add_ons, allowlist, dependencies, toolchains, working_copy
from hardwon.sandbox.bubblewrap import Layer, Sandbox
from hardwon.sandbox.temp_folders import remove, scratch_folder
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.trees import Listing
from hardwon.text import shorten

SETUP_SECONDS = 600
# Ignored files, and folders where there are no overlays, are copied up to this. Then read-only.
MAX_COPIED_BYTES = 200_000_000
_NO_CHECKOUT = Path("/workspace")


class Start(BaseModel):
    """Where a replay starts."""

    tree: str = Field(description="A git tree in the project's `snapshots/`.")
    worktree: str = Field("", description="The real checkout's path. It may be gone, or empty.")
    subfolder: str = Field("", description="Where the session started, relative to the top.")
    head: str = Field("", description="The commit that the user had checked out.")
    setup: str = Field("", description="A command that runs first, confined, in the subfolder.")
    private: list[str] = Field([], description="Paths that stay hidden, even inside a toolchain.")

    @field_validator("subfolder")
    @classmethod
    def _stays_inside(cls, subfolder: str) -> str:
        if subfolder.startswith("/") or ".." in PurePosixPath(subfolder).parts:
            raise ValueError("must be a relative path inside the checkout")
        return subfolder


class Check(BaseModel):
    """A command that exits 0 when the work is done. It runs in the start's subfolder."""

    command: str
    protected: list[str] = Field(
        [], description="Paths or globs from the top, put back before the check; new ones go."
    )
    editable: list[str] = Field([], description="The exceptions: these are the work itself.")
    tree: str = Field("", description="Where protected files come from. Empty: the start's tree.")
    seconds: float = Field(600, gt=0, description="A check that takes longer has failed.")


@dataclass
class Workspace:
    project: Project
    files: Listing
    sandbox: Sandbox
    folder: Path  # Where commands start, as they see it.
    should_yield: Callable[[], bool]

    def write(self, path: str, text: str | None) -> None:
        """Replace a file of the copy, or with None remove it. No link is followed."""
        if os.path.isabs(path) or ".." in PurePosixPath(path).parts or not PurePosixPath(path).name:
            raise HardwonError(f"'{path}' is not inside the project. Give a path from its top.")
        file = self.make_folder(Path(path).parent) / Path(path).name
        remove(file)
        if text is not None:
            file.write_text(text, encoding="utf-8")

    def make_folder(self, path: Path) -> Path:
        """A real folder in the copy, in place of any link or file on the way to it."""
        folder = self.sandbox.copy
        for part in path.parts:
            folder /= part
            if folder.is_symlink() or folder.is_file():
                folder.unlink()
            folder.mkdir(exist_ok=True)
        return folder


@contextmanager
def open_workspace(
    project: Project,
    start: Start,
    should_yield: Callable[[], bool] = lambda: False,
    *,
    overlays: bool = True,
    on_path: Path | None = None,
) -> Iterator[Workspace]:
    """For the self-test, `overlays` can be done without, and `on_path` adds a folder to PATH."""
    files = working_copy.read_snapshot(project.snapshots, start.tree)
    worktree = Path(start.worktree).resolve() if start.worktree else None
    source = worktree if worktree and allowlist.entries(worktree) else None
    if not source and dependencies.fits(project.root, files):
        source = project.root
    with scratch_folder() as scratch:
        sandbox = Sandbox(scratch, scratch / "copy", _place(worktree, source))
        sandbox.private = _private(project, start, scratch)
        if on_path:
            sandbox.variables["PATH"] += f"{os.pathsep}{on_path}"
        # Before the project's own variables, which must not choose what is shown.
        needs = [*toolchains.find(sandbox.variables)]
        if start.worktree:
            sandbox.variables = project_variables(source or project.root) | sandbox.variables
        working_copy.create(
            sandbox.copy, project.snapshots, files, source or project.root, start.head
        )
        workspace = Workspace(
            project, files, sandbox, sandbox.place / start.subfolder, should_yield
        )
        workspace.make_folder(Path(start.subfolder))
        needs += _borrow(sandbox, source) if source else []
        _show(sandbox, needs)
        if not (overlays and _overlays_work(sandbox)):
            _do_without_overlays(sandbox)
        if start.setup:
            _set_up(workspace, start.setup)
        yield workspace


def _place(worktree: Path | None, source: Path | None) -> Path:
    if worktree and (worktree.is_dir() or not allowlist.is_system(worktree)):
        place = worktree
    else:
        place = source or _NO_CHECKOUT
    if allowlist.home().is_relative_to(place):
        raise HardwonError(
            f"{place} holds your home folder, so it is not replayed. Work in a project's folder."
        )
    if place.is_relative_to("/dev"):
        raise HardwonError(
            f"{place} is under /dev, which the sandbox replaces. Move the project to replay it."
        )
    return place


def _private(project: Project, start: Start, scratch: Path) -> list[Path]:
    paths = [Path(locations.home()), project.path, project.root, claude_folder(), scratch]
    paths += map(Path, (*start.private, *allowlist.SYSTEM_SECRETS))
    # A session may also have started in a folder that programs need, such as /usr/lib/python3.
    for root in filter(allowlist.is_system, (other.root for other in Home().projects())):
        if root.parent.name == "share" or add_ons.is_project(root):
            paths += [] if str(root) in allowlist.SYSTEM else [root]
    if allowlist.is_system(allowlist.home()):
        paths.append(allowlist.home())
    return [Path(os.path.realpath(path)) for path in paths]


def _borrow(sandbox: Sandbox, source: Path) -> list[Path]:
    """Give the copy what git ignores in `source`. Returns what that needs from elsewhere."""
    needs: list[Path] = []
    room = MAX_COPIED_BYTES
    for path in dependencies.find(sandbox.copy, source):
        real = source / path
        if real in sandbox.private:
            continue
        if real.is_symlink():
            (sandbox.copy / path).symlink_to(os.readlink(real))
            if dependencies.is_packages(real):
                sandbox.linked.add(real.resolve())
                needs += [real.resolve(), *_needs_of(sandbox, source, real)]
        elif real.is_dir() and os.access(real, os.R_OK):
            is_packages = dependencies.is_packages(real)
            sandbox.layers.append(Layer(real, sandbox.place / path, is_output=not is_packages))
            needs += _needs_of(sandbox, source, real)
        elif real.is_file() and os.access(real, os.R_OK):
            if (size := real.stat().st_size) <= room:
                room -= size
                shutil.copy2(real, sandbox.copy / path)
            else:
                sandbox.layers.append(Layer(real, sandbox.place / path))
    if not (source.is_relative_to(sandbox.place) or sandbox.place.is_relative_to(source)):
        sandbox.aliases[source] = sandbox.place  # Scripts and editable installs name the source.
    return needs


def _needs_of(sandbox: Sandbox, source: Path, packages: Path) -> list[Path]:
    """A linked folder that holds the checkout is a folder of projects, and no package."""
    linked = [p for p in dependencies.linked(packages) if not source.is_relative_to(p.resolve())]
    sandbox.linked.update(p.resolve() for p in linked)
    sandbox.private += (p.resolve() / ".git" for p in linked if os.path.isdir(p / ".git"))
    return [*toolchains.interpreter(packages), *linked]


def _show(sandbox: Sandbox, needs: list[Path]) -> None:
    """Make layers of what is needed from outside the checkout, with the links that lead there."""
    out_of_bounds = [*sandbox.private, sandbox.place, Path("/proc"), Path("/dev")]
    tops = {sandbox.scratch.parent, *(top.resolve() for top in allowlist.SHARED)}
    shown: set[Path] = set()
    if Path.home() != allowlist.home():
        sandbox.aliases[Path.home()] = allowlist.home()
    for path in set(needs):
        real = Path(os.path.realpath(path))
        holds_everything = allowlist.home().is_relative_to(real) or real in tops
        is_there = os.path.isfile(real) or (os.path.isdir(real) and os.access(real, os.R_OK))
        if is_there and not (holds_everything or allowlist.within(real, out_of_bounds)):
            shown.add(real)
        if path != real and (real in shown or real.is_relative_to(sandbox.place)):
            sandbox.aliases[Path(os.path.normpath(path))] = real
    # Such as /usr/local/cuda, which leads to one version.
    for link in filter(Path.is_symlink, add_ons.folders()):
        if any(path.is_relative_to(link.resolve()) for path in shown):
            sandbox.aliases[link] = link.resolve()
    roots = [path for path in allowlist.outermost(shown) if not allowlist.is_system(path)]
    sandbox.layers[:0] = [
        Layer(root, root, is_read_only=allowlist.is_add_on(root)) for root in roots
    ]
    sandbox.aliases = {
        alias: sandbox.aliases[alias]
        for alias in allowlist.outermost(a for a, real in sandbox.aliases.items() if a != real)
        if not (allowlist.is_system(alias) or allowlist.within(alias, [*roots, sandbox.place]))
    }


def _overlays_work(sandbox: Sandbox) -> bool:
    """bubblewrap has them from 0.11, and some file systems refuse them."""
    with suppress(ModelUnavailable, OSError):
        return sandbox.run("trial", "true", sandbox.place, 60).passed
    return False


def _do_without_overlays(sandbox: Sandbox) -> None:
    """Packages and toolchains are then read-only. Caches start empty, and output is copied."""
    sandbox.overlays = False
    caches = toolchains.working_caches(allowlist.variables())
    for layer in list(sandbox.layers):
        if layer.is_output and _is_small(layer.source):
            _copy_in(sandbox, layer)
            sandbox.layers.remove(layer)
        elif layer.source in caches:
            sandbox.layers.remove(layer)


def _copy_in(sandbox: Sandbox, layer: Layer) -> None:
    hidden = set(sandbox.hidden_in(layer, sandbox.private))
    with suppress(shutil.Error):  # Unreadable files are left out.
        shutil.copytree(
            layer.source,
            sandbox.copy / layer.target.relative_to(sandbox.place),
            symlinks=True,
            ignore=lambda folder, names: [name for name in names if Path(folder, name) in hidden],
        )


def _is_small(folder: Path) -> bool:
    room = MAX_COPIED_BYTES
    for parent, _, names in os.walk(folder):
        room -= sum(4096 + os.lstat(os.path.join(parent, name)).st_size for name in names)
        if room < 0:
            return False
    return True


def _set_up(workspace: Workspace, command: str) -> None:
    sandbox = workspace.sandbox
    result = sandbox.run("setup", command, workspace.folder, SETUP_SECONDS, workspace.should_yield)
    if not result.passed:
        how = "ran out of time" if result.timed_out else f"exited {result.exit_code}"
        raise HardwonError(
            f"The set-up command `{command}` {how} in the copy, which has no network. Change it, "
            f"or install what it needs first. It printed: {shorten(result.output.strip(), 1500)}"
        )
    sandbox.keep_changes("setup")
    # Packages that the set-up installed become layers too, so that the check gets them unedited.
    mounted = {layer.target for layer in sandbox.layers}
    tracked = {folder for name in workspace.files for folder in Path(name).parents}
    for parent, folders, _ in os.walk(sandbox.copy):
        for folder in [Path(parent, name) for name in folders]:
            path = folder.relative_to(sandbox.copy)
            is_new = not folder.is_symlink() and sandbox.place / path not in mounted
            if is_new and dependencies.is_packages(folder) and path not in tracked:
                folders.remove(folder.name)
                aside = folder.rename(sandbox.scratch / f"installed-{len(sandbox.layers)}")
                sandbox.layers.append(Layer(aside, sandbox.place / path))
