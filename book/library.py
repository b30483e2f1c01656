"""The wheel that a downloaded chapter installs: the students' wheel, plus the recorded results."""

import base64
import csv
import hashlib
import io
import zipfile
from pathlib import Path

from unconfound.course.wheel import write_wheel


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    """The wheel's list of its files. Some results have a comma in their name, and must be quoted."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        writer.writerow([name, "", ""] if name == own_name else [name, f"sha256={digest}", len(content)])
    return text.getvalue().encode()


def write_library(folder: Path, results: Path) -> Path:
    """The results go where an installed package looks for them."""
    files = {
        f"unconfound/results/{each.relative_to(results).as_posix()}": each.read_bytes()
        for each in sorted(results.rglob("[!.]*"))
        if each.is_file()
    }
    path = write_wheel(folder)
    with zipfile.ZipFile(path) as wheel:
        files |= {name: wheel.read(name) for name in wheel.namelist()}
    record = next(name for name in files if name.endswith(".dist-info/RECORD"))
    files[record] = _record(files, record)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return path
