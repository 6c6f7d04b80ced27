"""Looking for a word as somebody would who had the disk."""

import gzip
import subprocess


def found_in(folder, word):
    """The paths with `word` in their names or content, in any case, unpacked if they are packed."""
    sought, found = word.lower().encode(), []
    for path in sorted(folder.rglob("*")):
        content = path.name.encode()
        if path.is_symlink():
            content += bytes(path.readlink())
        elif path.is_file():
            stored = path.read_bytes()
            content += gzip.decompress(stored) if path.suffix == ".gz" else stored
        elif (path / "objects").is_dir():
            command = ["git", "--git-dir", path, "cat-file", "--batch-all-objects", "--batch"]
            content += subprocess.run(command, capture_output=True, check=True).stdout
        if sought in content.lower():
            found.append(str(path.relative_to(folder)))
    return found
