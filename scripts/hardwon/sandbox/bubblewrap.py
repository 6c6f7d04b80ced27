"""The file system as a confined command sees it, and running one in it with bubblewrap."""

import os
import select
import shutil
import signal
import stat
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from hardwon.errors import ModelUnavailable, Yielded
from hardwon.recording import OUTPUT_LIMIT, scrub
from hardwon.sandbox import add_ons, allowlist, hiding

_OUTPUT = "output"
_KEPT_BYTES = 1_000_000
# bubblewrap exits 1 when it fails, as a red check does. This shows that the command began.
_STARTED = "[started]"
# Vite, Babel and tsc write here on every run, also where packages can only be read.
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
# In one layer. bubblewrap takes only so many options, and each mount slows the next.
_MAX_COVERS = 200


class CheckResult(BaseModel):
    passed: bool
    exit_code: int
    output: str = ""
    timed_out: bool = False


@dataclass
class Layer:
    """A folder of the user's, readable at `target`. Writes to it never reach the real one."""

    source: Path
    target: Path
    # Build output keeps what the agent wrote, for the check. Packages and toolchains do not.
    is_output: bool = False
    # Claude Code may start a program of it, or load a library, outside its own sandbox.
    is_read_only: bool = False
    # Folders of changes, oldest first.
    changes: list[Path] = field(default_factory=list)


@dataclass
class Sandbox:
    scratch: Path
    copy: Path
    place: Path  # Where the copy appears: the checkout's own path, so that installed paths hold.
    layers: list[Layer] = field(default_factory=list)
    private: list[Path] = field(default_factory=list)  # Real paths, hidden wherever they lie.
    linked: set[Path] = field(default_factory=set)  # Real paths of packages outside the checkout.
    aliases: dict[Path, Path] = field(default_factory=dict)
    overlays: bool = True
    variables: dict[str, str] = field(default_factory=allowlist.variables)

    def mounts(self, stage: str, with_home: bool = False, on_copy: Sequence[str] = ()) -> list[str]:
        """bubblewrap's options for one stage: set-up, the agent or the check. Later ones cover.

        `with_home` is for a sign-in command, which may need anything of the user's or in /opt.
        """
        words = ["--dev", "/dev", "--tmpfs", "/run", "--dir", "/var/tmp"]
        (self.scratch / stage / "tmp").mkdir(parents=True, exist_ok=True)
        words += ["--bind", str(self.scratch / stage / "tmp"), "/tmp"]
        for folder in allowlist.SYSTEM:
            if os.path.islink(folder) and folder.count("/") == 1:
                words += ["--symlink", os.readlink(folder), folder]
            else:
                words += ["--ro-bind-try", folder, folder]
        home = allowlist.home()
        whole = own_folders() if with_home else []
        words += [word for folder in whole for word in ("--ro-bind", str(folder), str(folder))]
        words += ["--dir", str(home)]
        known = [*filter(os.path.exists, self.private), *hiding.open_sockets()]
        for path in allowlist.outermost(
            [*filter(allowlist.is_system, known), *allowlist.checkouts()]
        ):
            words += _cover(path, path)
        for inside in (False, True):
            if inside:
                words += ["--bind", str(self.copy), str(self.place), *on_copy]
            for number, layer in enumerate(self.layers):
                if layer.target.is_relative_to(self.place) == inside:
                    words += self._mount(layer, number, stage, known)
        for alias, target in self.aliases.items():
            # The real home has its own links, and takes no new ones.
            if not allowlist.within(alias, whole):
                words += ["--symlink", str(target), str(alias)]
        return words

    def hidden_in(self, layer: Layer, known: Sequence[Path]) -> list[Path]:
        """What a search of the layer finds, and those of the `known` paths that lie in it."""
        is_toolchain = not (layer.target.is_relative_to(self.place) or layer.source in self.linked)
        inside = (path for path in known if path.is_relative_to(layer.source))
        return allowlist.outermost([*hiding.search(layer.source, is_toolchain), *inside])

    def keep_changes(self, stage: str) -> None:
        """Make what a stage wrote to the layers part of them, for all later stages."""
        for number, layer in enumerate(self.layers):
            if (changes := self._changes(stage, number)).exists():
                layer.changes.append(changes)

    def written(self) -> dict[Path, Path]:
        """The folders with all that outlasts a stage, by their place below the copy's top."""
        return {Path(): self.copy} | {
            layer.target.relative_to(self.place): self._changes(_OUTPUT, number)
            for number, layer in enumerate(self.layers)
            if layer.is_output
        }

    def run(
        self,
        stage: str,
        command: str,
        folder: Path,
        seconds: float,
        should_yield: Callable[[], bool] = lambda: False,
    ) -> CheckResult:
        """Run a shell command with no network, no privileges and only the allowed variables."""
        words = [bubblewrap(), "--unshare-all", "--die-with-parent"]
        words += ["--cap-drop", "ALL", *self.mounts(stage), "--proc", "/proc", "--clearenv"]
        for name, value in self.variables.items():
            words += ["--setenv", name, value]
        words += ["--chdir", str(folder), "--", "/bin/sh", "-c", f'printf "{_STARTED}"; exec "$@"']
        words += ["sh", system_program("bash") or "/bin/sh", "-c", command]
        code, output, timed_out = _run(words, seconds, should_yield)
        before, started, output = output.partition(_STARTED)
        if not (started or timed_out):
            raise ModelUnavailable(f"The sandbox could not start: {before.strip()}")
        return CheckResult(
            passed=code == 0,
            exit_code=code,
            output=scrub(output, OUTPUT_LIMIT),
            timed_out=timed_out,
        )

    def _changes(self, stage: str, number: int) -> Path:
        return self.scratch / stage / str(number)

    def _mount(self, layer: Layer, number: int, stage: str, known: Sequence[Path]) -> list[str]:
        if layer.is_read_only or not (self.overlays and layer.source.is_dir()):
            # Searched anew for each stage, since a server may have started in the meantime.
            return _read_only(layer, self.hidden_in(layer, known))
        # No socket or pipe works through an overlay, so one search does for all stages.
        removals = self.scratch / "removals" / str(number)
        if not removals.exists():
            _mark_as_removed(removals, layer, self.hidden_in(layer, known))
        changes = self._changes(_OUTPUT if layer.is_output else stage, number)
        work = self.scratch / stage / f"{number}.work"
        changes.mkdir(parents=True, exist_ok=True)
        work.mkdir(exist_ok=True)
        folders = (layer.source, removals, *layer.changes)
        lower = [word for folder in folders for word in ("--overlay-src", folder)]
        return [*map(str, (*lower, "--overlay", changes, work, layer.target))]


def own_folders() -> list[Path]:
    """The home, and all under /opt and /usr that is not the system's."""
    found = [allowlist.home(), Path("/opt").resolve(), *add_ons.folders()]
    return allowlist.outermost(f for f in found if f.is_dir() and not f.is_symlink())


def _read_only(layer: Layer, hidden: list[Path]) -> list[str]:
    words = ["--ro-bind", str(layer.source), str(layer.target)]
    names = _TOOL_CACHES if layer.target.name == "node_modules" else ()
    caches = [p for name in names if (p := layer.source / name).is_dir() and not p.is_symlink()]
    for path in hiding.at_most(_MAX_COVERS, [*hidden, *caches]):
        words += _cover(path, layer.target / path.relative_to(layer.source))
    return words


def _cover(real: Path, target: Path) -> list[str]:
    return ["--tmpfs", str(target)] if real.is_dir() else ["--ro-bind", os.devnull, str(target)]


def _mark_as_removed(removals: Path, layer: Layer, hidden: list[Path]) -> None:
    """An overlay takes device 0 for a removed file. A mount in its place would stop `npm ci`."""
    removals.mkdir(parents=True)
    for path in hidden:
        mark = removals / path.relative_to(layer.source)
        mark.parent.mkdir(parents=True, exist_ok=True)
        os.mknod(mark, stat.S_IFCHR, 0)


def system_program(name: str) -> str | None:
    """A program from a folder that is read-only in every sandbox, so that none can be planted."""
    return shutil.which(name, path=system_path())


def system_path() -> str:
    folders = [*os.environ.get("PATH", "").split(os.pathsep), "/usr/bin", "/bin"]
    real = (Path(folder).resolve() for folder in folders if os.path.isabs(folder))
    return os.pathsep.join(dict.fromkeys(str(f) for f in real if allowlist.is_system(f)))


def bubblewrap() -> str:
    if found := shutil.which("bwrap"):
        return found
    raise ModelUnavailable(
        "Replays need bubblewrap, and there is no `bwrap` on PATH. "
        "Install it and socat: `sudo apt install bubblewrap socat`, or your system's equivalent."
    )


def _run(
    words: list[str], seconds: float, should_yield: Callable[[], bool]
) -> tuple[int, str, bool]:
    """The exit code, both ends of the output, and whether time ran out."""
    deadline = time.monotonic() + seconds
    output = bytearray()
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Away from the user's terminal, and in a group of its own.
        # The sandbox's first process keeps this environment, and /proc shows it.
        env={"HOME": str(Path.home())},
    ) as process:
        assert process.stdout
        try:
            while time.monotonic() < deadline:
                if should_yield():
                    raise Yielded("Stopped, because you started working again.")
                if select.select([process.stdout], [], [], 0.1)[0]:
                    if not (chunk := os.read(process.stdout.fileno(), 65536)):
                        return process.wait(), output.decode(errors="replace"), False
                    output += chunk
                    del output[_KEPT_BYTES:-_KEPT_BYTES]
        finally:
            if process.returncode is None:
                # The group has the namespace's first process, and all the others end with that.
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, output.decode(errors="replace"), True
