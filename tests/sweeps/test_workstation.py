"""The workstation profile, whose jobs take hours and so must not fail at their end."""

import subprocess
import sys
from pathlib import Path


def test_a_job_of_each_chapter_ends_in_miniature():
    flags = ["--profile=workstation", "--benchmark=hate_speech", "--alpha=0.2", "--benchmark=source", "--jobs=1"]
    script = Path(__file__).with_name("check_paper.py")
    ended = subprocess.run([sys.executable, script, *flags], capture_output=True, text=True, check=False)
    assert (ended.returncode, "3 of 3 configurations finished" in ended.stdout) == (0, True), ended.stderr
