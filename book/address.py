"""The address from which a reader can install this repository, if its git remote looks like a public one."""

import re
import subprocess
from pathlib import Path

_HOST = r"(?P<host>(?:[a-z0-9-]+\.)+[a-z]{2,})"
_PATH = r"(?P<path>\w[\w.-]*(?:/\w[\w.-]*)+)/?"
# No form has room for a password, a token, a port, a numeric host, a home folder or a query.
_FORMS = [f"https://{_HOST}/{_PATH}", f"ssh://git@{_HOST}/{_PATH}", f"git@{_HOST}:{_PATH}"]
_PRIVATE = {"arpa", "corp", "home", "internal", "intranet", "lan", "local", "localdomain", "localhost", "private"}


def public_address(remote: str) -> str:
    """The remote over https, since a reader has no ssh key for it. Empty if it does not look public."""
    for form in _FORMS:
        if found := re.fullmatch(form, remote, re.ASCII | re.IGNORECASE):
            host = found["host"].lower()
            return "" if _PRIVATE & set(host.split(".")) else f"https://{host}/{found['path']}"
    return ""


def _git(root: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        return ""
    return "" if done.returncode else done.stdout.strip()


def install_address(root: Path) -> str:
    """The address of ``origin``, held to this commit if that was pushed. Empty if there is no public one."""
    if not (root / ".git").exists():  # git would answer for a repository that merely encloses this folder
        return ""
    address = public_address(_git(root, "config", "--get", "remote.origin.url"))
    if address and _git(root, "for-each-ref", "--contains", "HEAD", "refs/remotes/origin"):
        return f"{address}@{_git(root, 'rev-parse', 'HEAD')}"
    return address
