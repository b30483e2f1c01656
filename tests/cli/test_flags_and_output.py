"""What every command shares: one value for each flag, and output that a terminal only shows."""

import shutil
import subprocess

import pytest
import typer

from unconfound.cli import OneValueEach
from unconfound.cli.output import print_lines, shell_command
from unconfound.cli.training_options import precisions
from unconfound.data.binary import classes_line
from unconfound.errors import InputError


def parse(*arguments):
    def command(words: list[str], seed: int = 0, tag: list[str] | None = None, fast: bool = False):
        return words, seed, tag, fast

    app = typer.Typer()
    app.command(cls=OneValueEach)(command)
    return app(args=list(arguments), standalone_mode=False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seed", "1", "--seed=2"], "--seed takes one value, but is given '1' and '2'. Give it once"),
        (["--fast", "--no-fast"], "--fast and --no-fast are both given"),
    ],
)
def test_a_flag_with_two_values_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        parse("a", *arguments)


@pytest.mark.parametrize("given", [["0.8", "0.9"], ["float32", "0.8", "bf16"]])
def test_two_shares_or_two_names_of_precision_are_refused(given):
    with pytest.raises(InputError, match="--precision takes one share and one name"):
        precisions(given)
    assert precisions(["0.8", "float32", "0.80"]) == (0.8, "float32")


def test_what_only_looks_like_a_repeat_is_accepted():
    arguments = ["--seed", "1", "--seed=1", "--fast", "--fast", "--tag", "--seed", "--tag", "2", "--", "--seed=3"]
    assert parse(*arguments) == (["--seed=3"], 1, ["--seed", "2"], True)


def test_control_characters_are_spelt_out(capsys):
    print_lines(["a\x1b[2Jb\r\u202e", "é"])
    assert capsys.readouterr().out == "a\\x1b[2Jb\\r\\u202e\né\n"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_the_words_of_a_command_back(tmp_path):
    words = ["my notes.csv", ">=7", "$(echo x)", "it's", "", "a\nb\x1b1'\\é"]
    line = shell_command(["printf", r"%s\0", *words])
    assert line.isprintable()
    done = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.decode().split("\0")[:-1] == words


def test_the_classes_are_named():
    assert classes_line(("no", "yes")) == "The positive label is 'yes', against 'no'."
    assert classes_line((1, 2, 3)) == "The 3 classes are 1, 2, 3."
