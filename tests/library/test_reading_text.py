"""Text with more in it than one table of plain numbers."""

import numpy as np
import openpyxl
import pytest

from psdcore import ChoiceError, DataError, format_curve, parse_curve, read_curve, read_events
from psdcore_app.cli import main

TOTAL = np.random.default_rng(0).integers(300, 9000, 500)
PROMPT = TOTAL * 4 // 5
BINS = (
    "#: name: Made up\n#: CLASS,,,data\nE,E LOW,E HIGH,Events\n50,0,100,7\n150,100,200,4\n\n"
    "#: CLASS,,,model\nE,E LOW,E HIGH,Expected,error +,error -\n50,0,100,6.5,1,-1\n150,100,200,4.2,1,-1\n\n"
)


def rows(pattern, part=slice(None)):
    return "".join(pattern.format(*pair) + "\n" for pair in zip(TOTAL[part], PROMPT[part], strict=True))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "run.csv").write_text(text, encoding="utf-8")
        return read_events(tmp_path / "run.csv", **options)

    return read


def assert_all(events):
    np.testing.assert_allclose([events.total, events.prompt], [TOTAL, PROMPT])


@pytest.mark.parametrize("block", [7, 1 << 22])
@pytest.mark.parametrize(
    "top",
    ['"{} run"\ntotal,prompt\n', "\ufeffRun {}, 3 May\nBias,1500\n\ntotal,prompt\nADC,ADC\n", "# {}\n# total,prompt\n"],
)
def test_a_run_appended_under_its_own_title(top, block, read, monkeypatch):
    monkeypatch.setattr("psdcore.data.readers.text._BLOCK", block)
    assert_all(
        read(top.format("first") + rows("{},{}", slice(480)) + top.format("next") + rows("{},{}", slice(480, None)))
    )


@pytest.mark.parametrize(
    ("between", "words"),
    [
        ("123\ntotal,prompt\n", "line 502 has 1 values"),
        ("prompt,total\n", "line 502 has"),
        ("second run\n", 'line 502 has the text "second run"'),
        ("1,234,900\n", "line 502.*must be in quotes"),
    ],
)
def test_other_lines_between_runs_are_reported(between, words, read):
    with pytest.raises(DataError, match=words):
        read("total,prompt\n" + rows("{},{}") + between + rows("{},{}"))


@pytest.mark.parametrize("name", ["tail_fraction", "late_fraction", "tail_total"])
def test_a_tail_fraction_is_not_taken_for_what_its_last_word_says(name, read):
    assert read(f"run_total,{name}\n100,0.25\n200,0.25\n").prompt.tolist() == [75, 150]


SUMS = f"{TOTAL.sum()},{PROMPT.sum()}\n"


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        ("run,total,prompt\n" + rows("a,{},{}") + "Total," + SUMS, 0),
        ("n,total,prompt\n" + rows("1,{},{}") + ",,\nSum:," + SUMS + "Mean,4000,3200\nStd. dev.,9,9\n\n", 0),
        ("total,prompt,run\n" + rows("{},{},a") + "4000,3200,Average\n", 0),
        ("total,prompt\n" + rows("{},{}") + "\n" + SUMS, 1),
        ("total,prompt\n" + rows("{},{}") + f"{TOTAL.sum():.2E},{PROMPT.sum():.2E}", 1),
        ("total,prompt\n" + SUMS + rows("{},{}"), 1),
        ("channel,total,prompt\n" + rows("2,{},{}") + "1000," + SUMS, 1),
        (
            "run,total,prompt\n"
            + "".join(rows("a,{},{}", part) + f"a all,{TOTAL[part].sum()},1\n" for part in (slice(99), slice(99, None)))
            + "all,"
            + SUMS,
            3,
        ),
    ],
    ids=["labelled", "several", "label last", "unlabelled", "rounded", "on top", "of channels", "subtotals"],
)
def test_rows_of_sums_are_no_events(text, counted, read):
    events = read(text)
    assert_all(events)
    assert events.dropped == ({"rows of sums": counted} if counted else {})


def test_a_huge_event_or_a_label_on_every_row_is_no_sum(read):
    assert len(read("total,prompt\n" + rows("{},{}") + "900000,700000\n")) == 501
    assert_all(read("gate,total,prompt\n" + rows("total,{},{}")))


@pytest.mark.parametrize("decimals", ["", ".2f"])
@pytest.mark.parametrize(
    ("pattern", "thousands", "decimal"),
    [
        ('"{}","{}"', ",", "."),
        ("{}\t{}", ",", "."),
        ("{};{}", ".", ","),
        ("{}\t{}", ".", ","),
        ("{};{}", " ", ","),
        ("{},{}", " ", "."),
        ("{};{}", "\u202f", ","),
        ("{} {}", "\u00a0", "."),
        ("{};{}", "'", "."),
        ("{},{}", "’", "."),
    ],
)
def test_thousands_separators(pattern, thousands, decimal, decimals, read):
    spelling = str.maketrans({",": thousands, ".": decimal})
    cells = ([f"{value:,{decimals}}".translate(spelling) for value in pair] for pair in zip(TOTAL, PROMPT, strict=True))
    assert_all(read("\n".join(pattern.format(*pair) for pair in [("total", "prompt"), *cells])))


def test_other_numbers_settle_what_a_mark_is(read):
    assert read("total;fraction\n1.200;0,8\n2.500;0,7\n").total.tolist() == [1200, 2500]
    assert read("total;fraction\n1,200;0,8\n2,500;0,7\n").total.tolist() == [1.2, 2.5]
    assert read("total;prompt\n1,200,000;900,000\n2,500;2,000\n").total.tolist() == [1_200_000, 2500]
    assert parse_curve("\n".join(f"{x:,};7".replace(",", ".") for x in range(1500))).x[-1] == 1499
    assert parse_curve("0,1\n" + "\n".join(f"{x / 4:.3f},1" for x in range(4, 40))).x[-1] == 9.75
    x = tuple(1 + step / 8 for step in range(200) if step % 8 in (0, 1))
    assert parse_curve(format_curve(x, (1,) * len(x))).x.tolist() == list(x)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("total;prompt\n" + "3,283;2,220\n" * 50, "decimals or thousands"),
        ("total;prompt\n1,200.5;900\n3;2\n4;3\n" + "5.5;4\n" * 9000 + "1,20;1\n" + "5;4\n" * 9000, 'has "1,20"'),
        ("total;prompt\n0.5;0.4\n2.5;2\n1,250;1\n", 'has "1,250"'),
    ],
    ids=["all large", "not in threes", "two marks"],
)
def test_a_doubtful_mark_is_refused(text, words, read):
    with pytest.raises(DataError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#: name: A\n#: CLASS,er\nE,Mean\n10,1\n20,2\n\n#: CLASS,nr\nE,Mean\n12,3\n25,4\n", ("er", "nr")),
        ("#: name: A\nE,Low\n10,1\n20,2\n\nE,High,stat +,stat -\n12,3,1,-1\n25,4,1,-1\n", ("Low", "High")),
        ("Gammas\nx;y\n10;1\n20;2\nNeutrons\nx;y\n12;3\n25;4\n", ("Gammas", "Neutrons")),
        ("10 1\n20 2\n\n\n12 3\n25 4\n", ("block 1", "block 2")),
    ],
)
def test_blocks_need_a_choice(text, names):
    with pytest.raises(ChoiceError, match="2 blocks") as refusal:
        parse_curve(text)
    assert refusal.value.choices == names
    assert parse_curve(text, 1).as_curve() == {"kind": "table", "x": [10, 20], "y": [1, 2]}
    assert parse_curve(text, names[1]).as_curve() == {"kind": "table", "x": [12, 25], "y": [3, 4]}
    with pytest.raises(ChoiceError):
        parse_curve(text, 3)


def test_one_curve_may_have_gaps_and_repeat_its_heading():
    assert parse_curve("x,y\n1,1\n2,2\n\n# more\n3,3\nx,y\n4,4\n5,5\nTotal,15").y.tolist() == [1, 2, 3, 4, 5]


def test_a_fault_in_a_block_has_the_line_number_of_the_file():
    with pytest.raises(DataError, match='line 10 has "oops"'):
        parse_curve(BINS.replace("4.2", "oops"), "model")


def test_a_block_of_a_file_or_sheet_and_from_the_command(tmp_path, capsys):
    (tmp_path / "bins.csv").write_text(BINS)
    book = openpyxl.Workbook()
    for line in BINS.splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "bins.xlsx")
    for name in ("bins.csv", "bins.xlsx"):
        with pytest.raises(ChoiceError, match=rf"{name} holds 2 blocks.*1 \(data\), 2 \(model\)"):
            read_curve(tmp_path / name)
        assert read_curve(tmp_path / name, table="data").as_prior()["counts"] == [7, 4]
    command = ["show", "paper-gaussian", "--table", f"background.prior={tmp_path / 'bins.csv'}"]
    assert main(command) == 2 and "FILE#data" in capsys.readouterr().err
    assert main([*command[:-1], command[-1] + "#2"]) == 0 and "650" in capsys.readouterr().out
