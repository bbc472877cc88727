"""A disk that can really fill up: a small tmpfs, in a mount namespace of its own."""

import subprocess
import tempfile
from pathlib import Path

MEGABYTES = 16


def on_small_disk(folder: Path) -> list[str]:
    """What to put before a command, for it to find a small and empty disk at ``folder``."""
    mount = f'mount -t tmpfs -o size={MEGABYTES}m tmpfs "$0" && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(folder)]


def why_impossible() -> str:
    """Empty where this user may mount a disk in a namespace."""
    with tempfile.TemporaryDirectory(prefix="icl_robot_") as folder:
        tried = subprocess.run(
            [*on_small_disk(Path(folder)), "true"], capture_output=True, text=True
        )
    return f"no tmpfs can be mounted: {tried.stderr.strip()}" if tried.returncode else ""
