"""What only BuildKit builds, rewritten for the classic builder."""

import pytest

from judge.dockerfiles.classic import for_the_classic_builder
from judge.errors import BadInput
from judge.formats.stages import joined
from support import write


@pytest.mark.parametrize(
    "text",
    [
        "# RUN --mount=a\nFROM x\nRUN echo --mount=b \\\n c\n",
        "# A comment: <<EOF\nFROM a\n\nRUN a \\\n  # b\n  c\n",
        "RUN cat <<<EOF\nEOF",
        "RUN echo 'a <<EOF b'\nEOF\n",
        "# escape=`\nCOPY --link a C:\\\n",
    ],
)
def test_a_plain_dockerfile_stays_as_written_and_so_keeps_its_image(tmp_path, text):
    assert for_the_classic_builder(write(tmp_path / "f", text)) == (tmp_path / "f").read_text()


@pytest.mark.parametrize(
    ("mount", "copy"),
    [
        ("type=bind,source=a/lock,target=/mnt/x", 'COPY ["a/lock", "/mnt/x"]'),
        ("dst=/mnt/x/,src=a,ro", 'COPY ["a", "/mnt/x"]'),
        ('"from=tools,target=/mnt/x"', 'COPY --from=tools [".", "/mnt/x"]'),
    ],
)
def test_a_bind_mount_is_a_copy_that_lasts_for_one_command(tmp_path, mount, copy):
    text = f"FROM x\nRUN --mount={mount} \\\n  --mount=type=cache,target=/c make"
    _, _, copying, _, running, removing = for_the_classic_builder(
        write(tmp_path / "f", text)
    ).splitlines()
    assert (copying, running) == (copy, "RUN make")
    assert removing.startswith('RUN rm -rf "/mnt/x"')


def test_a_base_mounts_its_own_files_and_stages(tmp_path):
    base = "FROM x AS a\nFROM y\nRUN --mount=source=f,target=/f --mount=from=a,target=/a true"
    task = "ARG BASE_IMAGE\nFROM $BASE_IMAGE"
    text = joined(write(tmp_path / "base", base), "b", write(tmp_path / "task", task))
    assert 'COPY ["b/f", "/f"]' in text
    assert 'COPY --from=envlab-base-1 [".", "/a"]' in text


@pytest.mark.parametrize("mount", ["type=secret,id=a", "target=.", "target=/", "source=a"])
def test_a_mount_that_no_copy_can_replace_is_refused(tmp_path, mount):
    with pytest.raises(BadInput, match=f"Dockerfile: EnvLab does not support RUN --mount={mount}"):
        for_the_classic_builder(write(tmp_path / "Dockerfile", f"FROM x\nRUN --mount={mount} true"))
