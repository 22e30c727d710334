"""Harbor builds with BuildKit, so its tasks' Dockerfiles use what the classic builder lacks."""

from envkernel.sandbox.docker import images
from envkernel.sandbox.docker.dockerfile import parents_of
from envkernel.sandbox.docker.engine import engine
from judge.dockerfiles.classic import for_the_classic_builder
from support import BASE_IMAGE

HEREDOCS = """\
WORKDIR /out
ARG WORD=word
RUN python3 << 'PY'
from pathlib import Path

# It's 100% "kept", as is \\
Path("python").write_text("$WORD\\\\n")
PY
RUN --mount=type=cache,target=/cache ls /cache && cat >one <<A && \\
    # A comment.
    cat >two <<-"B"
$WORD
# one
A
\t$WORD \\
\tB
SHELL ["/bin/bash", "-c"]
RUN <<EOF
echo {a,b} > script
EOF
RUN <<EOF
#!/usr/bin/env python3
open("shebang", "w").write("yes")
EOF
RUN echo $((1 << 2)) "<<EOF" > shift
USER 7
FROM first
ARG WORD=word
COPY --link --chown=7 --chmod=600 <<EOF in/copied
$WORD `id` $(id) $1 \\$WORD "a"
EOF
COPY <<'named' given /out/
$WORD
named
RUN touch in/other && id -u >> in/copied
"""
EXPECTED = {
    "python": "$WORD\\n",
    "one": "word\n# one\n",
    "two": "$WORD \\\n",
    "script": "a b\n",
    "shebang": "yes",
    "shift": "4 <<EOF\n",
    "in/copied": 'word `id` $(id) $1 $WORD "a"\n7\n',
    "named": "$WORD\n",
    "given": "given",
}


def test_heredocs_build_as_they_do_under_buildkit(tmp_path, docker):
    (tmp_path / "Dockerfile").write_text(f"FROM {BASE_IMAGE} AS first\n{HEREDOCS}")
    text = for_the_classic_builder(tmp_path / "Dockerfile")
    assert parents_of(text) == [BASE_IMAGE]
    image = images.build("a test", "", text, {"given": "given"})["Id"]
    script = 'for name; do cat "/out/$name"; printf "|"; done'
    printed = engine().run(image, ["sh", "-c", script, "sh", *EXPECTED]).stdout
    assert dict(zip(EXPECTED, printed.split("|"), strict=False)) == EXPECTED
