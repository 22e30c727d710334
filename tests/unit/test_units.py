import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge.units import format_duration, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *((90, 90), ("90", 90), ("90s", 90), ("30m", 1800), ("1h30m", 5400), ("2 hours", 7200)),
        *((" 1H 30 Min ", 5400), ("1.5h", 5400), ("250ms", 0.25), ("1d", 86400), (0.5, 0.5)),
    ],
)
def test_durations_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text",
    ["", "soon", "-5s", "0", "1h30", "1,5h", "1:30", "nan", "inf", "5 weeks", True, "9" * 400],
)
def test_other_durations_are_refused(text):
    with pytest.raises(ValueError, match=r"duration|zero"):
        parse_duration(text)


@given(st.integers(1, 10**7))
def test_a_formatted_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(("text", "size"), [("2G", 2**31), ("1.5 kb", 1536), ("4MiB", 2**22)])
def test_sizes_are_powers_of_1024(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", [2048, "2048", "0MB", "lots", "-1GB"])
def test_a_size_needs_a_unit_and_must_be_positive(text):
    with pytest.raises(ValueError, match="not a size"):
        parse_size(text)
