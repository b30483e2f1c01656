import pytest

from unconfound.cli import main


@pytest.fixture
def run(capsys):
    def data(*arguments):
        with pytest.raises(SystemExit) as caught:
            main(["data", *map(str, arguments)])
        return caught.value.code, *capsys.readouterr()

    return data


@pytest.mark.filterwarnings("always:.*were expected")
def test_statistics_are_printed_beside_the_papers_without_any_text(run, upstream):
    status, out, err = run("shac", "--from", upstream("shac"))
    assert status == 0
    assert out.splitlines()[1].split() == ["shac", "7", "0.4286", "0.4286", "4,405", "0.3203", "0.4261"]
    assert "warning: shac has 7 rows where 4,405 were expected" in err
    assert "PRIVATE" not in out + err
    assert run("shac") == (0, out, "")


@pytest.mark.filterwarnings("ignore:.*were expected")
def test_a_corpus_with_more_classes_shows_its_cells(run, upstream):
    lines = [line.split() for line in run("vader", "--from", upstream("vader"))[1].splitlines()]
    assert lines[1][:4] == ["vader", "6", "-", "-"]
    assert lines[3:5] == [["amazon", "movie", "nyt", "tweets"], ["negative", "1", "0", "0", "1"]]


def test_the_list_shows_what_is_absent_and_how_to_get_it(run):
    status, out, _ = run()
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if line}
    assert status == 0
    assert rows["mimic"] == ["absent", "-", "-", "25,880", "0.1381", "0.5720"]
    assert rows["movie_reviews"][1] == "0.5000"
    assert "mimic: Run `unconfound data mimic --from PATH`" in out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["mimic"], "credentialed"),
        (["hatexplian"], "Did you mean 'hatexplain'"),
        (["shac", "--from", "no such folder"], "does not exist"),
        (["movie_reviews", "--from", "."], "takes no local copy"),
        (["--from", "."], "needs the corpus's name"),
    ],
)
def test_a_mistake_ends_in_one_line(arguments, said, run):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert said in err
