"""A downloaded chapter installs the library in a new environment, from an address that was not invented or leaked."""

import base64
import csv
import hashlib
import importlib
import json
import os
import subprocess
import venv
import zipfile
from pathlib import Path

import nbformat
import pip
import pytest

from unconfound.course.wheel import WHEEL_NAME, write_wheel

ROOT = Path(__file__).parents[2]
ADDRESS = "https://example.org/owner/book.git"


def extension(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "book")
        return importlib.import_module(name)


address, downloads = map(extension, ["address", "downloads"])


@pytest.mark.parametrize("remote", [ADDRESS, "git@example.org:owner/book.git", "ssh://git@Example.org/owner/book.git/"])
def test_a_public_remote_is_given_over_https(remote):
    assert address.public_address(remote) == ADDRESS


@pytest.mark.parametrize(
    "remote",
    [
        "",
        "/home/someone/book",
        "../book.git",
        "C:/someone/book",
        "file:///srv/git/book.git",
        "http://example.org/owner/book.git",
        "https://token@example.org/owner/book.git",
        "https://someone:secret@example.org/owner/book.git",
        "https://example.org/owner/book.git?token=secret",
        "https://example.org:8443/owner/book.git",
        "https://192.0.2.1/owner/book.git",
        "https://localhost/owner/book.git",
        "https://git.internal/owner/book.git",
        "https://git.corp.example.org/owner/book.git",
        "someone@example.org:owner/book.git",
        "git@example.org:/srv/git/book.git",
        "git@example.org:~someone/book.git",
        "git@alias:owner/book.git",
        'https://example.org/owner/book"',
    ],
)
def test_any_other_remote_gives_no_address(remote):
    assert address.public_address(remote) == ""


def test_the_address_is_held_to_the_commit_once_that_is_pushed(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True).strip()

    git("init", "--quiet")
    git("commit", "--quiet", "--no-verify", "--allow-empty", "--message", "First")
    assert address.install_address(tmp_path) == ""
    git("remote", "add", "origin", ADDRESS)
    assert address.install_address(tmp_path) == ADDRESS
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert address.install_address(tmp_path) == f"{ADDRESS}@{git('rev-parse', 'HEAD')}"
    (tmp_path / "unpacked").mkdir()
    assert address.install_address(tmp_path / "unpacked") == ""


@pytest.mark.parametrize("chapter", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_download_is_the_chapter_with_another_set_up_and_no_link_to_the_checkout(chapter):
    own, copy = nbformat.read(chapter, as_version=4), downloads.standalone(chapter, ADDRESS)
    changed = [new for old, new in zip(own.cells, copy.cells, strict=True) if new.cell_type == "code" and old != new]
    assert [(cell.metadata.tags, ADDRESS in cell.source) for cell in changed] == [(["setup"], True)]
    assert [cell.source for cell in copy.cells if "](../" in cell.source] == []
    assert "jupytext" not in copy.metadata


def test_links_out_of_the_folder_say_where_they_led_and_pictures_come_along(tmp_path):
    (tmp_path / "plot.png").write_bytes(b"picture")
    text = "[the\nterms](../docs/glossary.md#cft), [next](02_next.ipynb), ![a plot](../plot.png)"
    assert downloads.without_repository(text, tmp_path) == (
        "the\nterms (`docs/glossary.md` in the repository), [next](02_next.ipynb), "
        "![a plot](data:image/png;base64,cGljdHVyZQ==)"
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return write_wheel(tmp_path_factory.mktemp("wheel"), ROOT / "results")


def test_the_wheel_lists_each_of_its_files_and_has_no_assignment(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    record = files.pop(next(name for name in files if name.endswith("/RECORD"))).decode()
    digests = {name: base64.urlsafe_b64encode(hashlib.sha256(each).digest()).decode() for name, each in files.items()}
    listed = {name: digest for name, digest, _ in csv.reader(record.splitlines()) if digest}
    assert listed == {name: f"sha256={digest.rstrip('=')}" for name, digest in digests.items()}
    assert [name for name in files if "notebooks/" in name] == []


@pytest.fixture
def run_setup(tmp_path):
    """Runs the set-up cell in an empty folder and a new environment, whose pip installs no dependencies."""
    venv.create(tmp_path / "env", symlinks=os.name != "nt")
    for name in ("tools", "folder"):
        (tmp_path / name).mkdir()
    (tmp_path / "tools" / "pip").symlink_to(Path(pip.__file__).parent)
    settings = {"PYTHONPATH": str(tmp_path / "tools"), "PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_COMPILE": "0"}

    def run(address="", then=""):
        command = [tmp_path / "env" / "bin" / "python", "-c", f"{downloads.setup_source(address)}\n{then}"]
        return subprocess.run(
            command, cwd=tmp_path / "folder", env=os.environ | settings, capture_output=True, text=True
        )

    return run


def test_with_no_wheel_and_no_address_the_cell_says_what_to_fetch(run_setup, tmp_path):
    (tmp_path / "folder" / "unconfound").mkdir()  # Python would import this as an empty package
    assert f"RuntimeError: unconfound is not installed. Download {WHEEL_NAME} from" in run_setup().stderr


def test_the_wheel_is_preferred_brings_the_results_and_is_installed_once(run_setup, wheel, tmp_path):
    (tmp_path / "folder" / WHEEL_NAME).write_bytes(wheel.read_bytes())
    done = run_setup(f"file://{tmp_path}/absent", then="import unconfound; print(unconfound.__file__)")
    assert done.returncode == 0, done.stderr
    package = Path(done.stdout.splitlines()[-1]).parent
    assert package.is_relative_to(tmp_path / "env")
    for name in ("published.csv", "quick/results.csv"):
        assert (package / "results" / name).read_bytes() == (ROOT / "results" / name).read_bytes()
    assert (tmp_path / "env" / "bin" / "unconfound").is_file()
    again = run_setup()
    assert (again.returncode, again.stdout) == (0, "")


def test_with_no_wheel_pip_is_given_the_address_and_its_failure_is_shown(run_setup, tmp_path):
    (tmp_path / "tools" / "pip").unlink()
    (tmp_path / "tools" / "pip.py").write_text("import json, sys; sys.exit(json.dumps(sys.argv[1:]))")
    message = run_setup(ADDRESS).stderr.rpartition("RuntimeError: ")[2]
    assert json.loads(message.splitlines()[0]) == ["install", "--quiet", f"git+{ADDRESS}"]
    assert f"Download {WHEEL_NAME}" in message
