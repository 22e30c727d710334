"""A base's Dockerfile and a task's, joined."""

import pytest

from judge.errors import BadInput
from judge.formats.stages import joined
from support import write

TASK = "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}"


def join(folder, base, task=TASK):
    return joined(write(folder / "base", base), "b", write(folder / "task", task)).splitlines()


def test_the_stages_of_each_stay_apart(tmp_path):
    base = "ARG V=1\nFROM x:$V as Get\nFROM get\nCOPY --from=get /a /a\nCOPY --from=0 /b /b"
    task = "ARG BASE_IMAGE=z\nFROM y AS get\nFROM $BASE_IMAGE\nCOPY --from=get a a\n"
    assert join(tmp_path, base, task + "COPY --from=0 b b") == [
        "ARG V=1",
        "ARG BASE_IMAGE=envlab-base",
        "FROM x:$V AS envlab-base-1",
        "FROM envlab-base-1 AS envlab-base",
        "COPY --from=envlab-base-1 /a /a",
        "COPY --from=0 /b /b",
        "FROM y AS get",
        "FROM $BASE_IMAGE",
        "COPY --from=get a a",
        "COPY --from=2 b b",
    ]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("copy --chown=1 a \\\n# why\n  c/ /opt/", ["COPY --chown=1 b/a b/c/ /opt/"]),
        ('COPY ["a file", "/opt/"]', ['COPY ["b/a file", "/opt/"]']),
        ("ADD https://example.org/a c /opt/", ["ADD https://example.org/a b/c /opt/"]),
        ("RUN cat <<'E'\nfrom a\n# b\nE", ["RUN cat <<'E'", "from a", "# b", "E"]),
        ('RUN echo "1 <<E"\nCOPY a /', ['RUN echo "1 <<E"', "COPY b/a /"]),
    ],
)
def test_the_base_finds_its_own_files(tmp_path, given, expected):
    assert join(tmp_path, f"FROM x\n{given}")[2:-1] == expected


@pytest.mark.parametrize(
    ("base", "words"),
    [
        ("", "must begin with FROM"),
        ("# escape=`\nFROM x", "escape"),
        ("ARG V=1\nFROM x", "ARG V different values"),
        (TASK, "ARG BASE_IMAGE in a base"),
    ],
)
def test_what_cannot_be_joined_is_refused(tmp_path, base, words):
    with pytest.raises(BadInput, match=words):
        join(tmp_path, base, f"ARG V=2\n{TASK}")
