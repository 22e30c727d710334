import pytest

from judge import Invalid, Submission


def parse(tmp_path, data):
    (tmp_path / "a.json").write_bytes(data if isinstance(data, bytes) else data.encode())
    return Submission(tmp_path).json("a.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert parse(tmp_path, '{\r\n"名": [1.5]\r\n}\r\n'.encode(encoding)) == {"名": [1.5]}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "not valid JSON"),
        ("[1,]", "not valid JSON"),
        (b"[\xe9]", "not UTF-8"),
        *((text, "NaN, infinite") for text in ("NaN", '{"a": [-Infinity]}', "1e999", "9" * 400)),
        ("9" * 5000, "too large"),
        ("[" * 102 + "]" * 102, "nested more than 100"),
        ("[" * 100_000 + "]" * 100_000, "nested more than 100"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_json_is_invalid_and_the_file_is_named(tmp_path, data, cause):
    with pytest.raises(Invalid, match=f"^a.json .*{cause}"):
        parse(tmp_path, data)


def test_a_missing_file_or_a_folder_is_invalid(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(Invalid, match="absent is missing"):
        Submission(tmp_path).json("absent")
    with pytest.raises(Invalid, match="folder is a folder"):
        Submission(tmp_path).json("folder")
