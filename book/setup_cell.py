import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec
from os import environ
from pathlib import Path


def install_unconfound(wheel: str, repository: str) -> None:
    """Install the library if it is missing: from the wheel in this folder, or else from the git address."""
    if (found := find_spec("unconfound")) and found.origin:  # a mere folder of that name has no origin
        return
    advice = (
        f"Download {wheel} from this chapter's page of the book, put it in {Path.cwd()} "
        "(on a hosted service, upload it there), and run this cell again."
    )
    if not (Path(wheel).is_file() or repository):
        raise RuntimeError(f"unconfound is not installed. {advice}")
    source = wheel if Path(wheel).is_file() else f"git+{repository}"
    print(f"Installing {source}. In a new environment this takes some minutes.")
    command = [sys.executable, "-m", "pip", "install", "--quiet", source]
    done = subprocess.run(command, capture_output=True, text=True, env=environ | {"GIT_TERMINAL_PROMPT": "0"})
    if done.returncode:
        raise RuntimeError(f"{done.stderr}\npip could not install {source}. {advice if source != wheel else ''}")
    invalidate_caches()
    print("Installed. If an import below fails, restart the kernel so that it sees the upgraded packages.")
