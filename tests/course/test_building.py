import json
import subprocess
import sys
import zipfile

import pytest
import yaml

from unconfound.cli import main
from unconfound.course.masters import find_masters
from unconfound.course.wheel import WHEEL_NAME

MASTER = find_masters()["1_confounded_data"].read_text(encoding="utf-8")


def test_students_get_notebooks_and_a_wheel_without_the_masters(course):
    folder = course["1_confounded_data"].student.parent
    assert sorted(path.name for path in folder.iterdir()) == [*(f"{name}.ipynb" for name in course), WHEEL_NAME]
    with zipfile.ZipFile(folder / WHEEL_NAME) as wheel:
        assert "unconfound/course/checks.py" in wheel.namelist()
        assert [name for name in wheel.namelist() if b"BEGIN SOLUTION" in wheel.read(name)] == []


def test_a_bundle_installs_this_package_from_the_wheel_inside_it(course, tmp_path):
    for built in course.values():
        with zipfile.ZipFile(built.bundle) as bundle:
            [*_, pip] = yaml.safe_load(bundle.read("environment.yml"))["dependencies"]
            assert f"/autograder/source/{WHEEL_NAME}" in pip["pip"]
            assert json.loads(bundle.read("otter_config.json"))["plugins"] == ["unconfound.course.plugin.DiscardLog"]
            wheel = bundle.extract(WHEEL_NAME, tmp_path)
    options = ["--quiet", "--no-deps", "--no-index", "--no-compile", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)
    show = "import importlib.metadata as m, unconfound.course.checks as c; print(c.__file__, m.requires('unconfound'))"
    shown = subprocess.check_output([sys.executable, "-c", show], cwd=tmp_path / "site", text=True)
    assert shown.startswith(str(tmp_path / "site"))
    assert "movie-reviews" in shown


def test_a_teachers_own_master_is_built_beside_other_files(tmp_path, capsys):
    (tmp_path / "week-3.py").write_text(MASTER, encoding="utf-8")
    (tmp_path / "out/student").mkdir(parents=True)
    (tmp_path / "out/student/notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="0"):
        main(["assignments", "--masters", str(tmp_path), "--out", str(tmp_path / "out")])
    assert "Built week-3." in capsys.readouterr().out
    written = {path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/*/*")}
    expected = {"student/week-3.ipynb", "solutions/week-3.ipynb", "gradescope/week-3.zip", f"student/{WHEEL_NAME}"}
    assert written == {*expected, "student/notes.txt"}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.txt", MASTER, "no masters"),
        ("a b.py", MASTER, "unusable name"),
        ("a.py", "x = 1\n", "no tests"),
        ("a.py", MASTER.replace("# # END TESTS", "# # END TEST", 1), "Cannot build"),
        ("a.py", MASTER.replace("def test_even_marginals(", "def test_even_marginals(("), "Cannot build"),
        ("a.py", MASTER.replace("    # END SOLUTION\n", "", 1), "Cannot build"),
    ],
    ids=range(6),
)
def test_a_bad_master_gets_one_line_and_nothing_is_written(tmp_path, capsys, name, text, words):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(SystemExit, match="1"):
        main(["assignments", "--masters", str(tmp_path), "--out", str(tmp_path / "out")])
    [line] = capsys.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "out").exists()
