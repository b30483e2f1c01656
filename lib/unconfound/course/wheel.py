"""A wheel of the installed library, for students, for Gradescope and for the site's readers.

The project's usual wheel carries the notebooks, and with them the masters. This one leaves them out, and is made
without a checkout, a build backend or a network.
"""

import base64
import csv
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

from unconfound import __version__
from unconfound.backend.storage import PACKAGE, atomic

WHEEL_NAME = f"unconfound-{__version__}-py3-none-any.whl"
_TAGS = "Wheel-Version: 1.0\nGenerator: unconfound\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    """The wheel's list of its files. Some results have a comma in their name, and must be quoted."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        writer.writerow([name, f"sha256={digest}", len(content)])
    writer.writerow([own_name, "", ""])
    return text.getvalue().encode()


def _files(folder: Path, place: str) -> dict[str, bytes]:
    return {
        f"{place}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for path in sorted(folder.rglob("[!.]*"))
        if path.is_file() and not {"notebooks", "__pycache__"} & set(path.relative_to(folder).parts)
    }


def write_wheel(folder: Path, results: Path | None = None) -> Path:
    """The folder ``results`` goes where an installed package looks for the recorded results."""
    files = _files(PACKAGE, "unconfound") | (_files(results, "unconfound/results") if results else {})
    installed, info = metadata.distribution("unconfound"), f"unconfound-{__version__}.dist-info"
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _TAGS.encode()
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")
    with atomic(folder / WHEEL_NAME) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return folder / WHEEL_NAME
