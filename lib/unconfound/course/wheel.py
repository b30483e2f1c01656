"""A wheel of the installed library, for students and for Gradescope.

The project's usual wheel carries the notebooks, and with them the masters. This one leaves them out, and is made
without a checkout, a build backend or a network.
"""

import base64
import hashlib
import zipfile
from importlib import metadata
from pathlib import Path

from unconfound import __version__
from unconfound.backend.storage import PACKAGE, atomic

WHEEL_NAME = f"unconfound-{__version__}-py3-none-any.whl"
_TAGS = "Wheel-Version: 1.0\nGenerator: unconfound\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(folder: Path) -> Path:
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(PACKAGE.rglob("[!.]*"))
        if path.is_file() and not {"notebooks", "__pycache__"} & set(path.relative_to(PACKAGE).parts)
    }
    installed, info = metadata.distribution("unconfound"), f"unconfound-{__version__}.dist-info"
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _TAGS.encode()
    files[f"{info}/RECORD"] = "".join([*map(_record, files, files.values()), f"{info}/RECORD,,\n"]).encode()
    with atomic(folder / WHEEL_NAME) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return folder / WHEEL_NAME
