import pytest

import psdcore


@pytest.mark.parametrize(
    "text",
    [
        "10\t0.5\n20.5\t1",
        "10,0.5\n20.5,1",
        "10, 0.5\r\n\r\n20.5, 1,\r\n",
        "Ar-39 spectrum\nenergy;density\n10;0,5\n20,5;1\n;",
        "# keV density\n  10   5e-1\n  20.5 1",
        '"10"\t"0,5"\n"20,5"\t"1"',
    ],
)
def test_pasted_tables_read_the_same(text):
    assert psdcore.parse_columns(text) == ([10, 20.5], [0.5, 1])


@pytest.mark.parametrize(
    ("text", "words"),
    [("1,000\t2\n2,000\t3", "thousands"), ("1 2\n3 x", 'Line 2 has "x"'), ("1 2 3\n4 5", "Line 1 has 3")],
)
def test_unclear_tables_say_why(text, words):
    with pytest.raises(psdcore.PsdError, match=words):
        psdcore.parse_columns(text)
