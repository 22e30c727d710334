from pathlib import Path

from envkernel.sandbox.bwrap.software import links_along
from envkernel.sandbox.runtime import stack
from support import write


def test_a_checkout_inside_a_mount_shows_only_its_packages():
    usr, checkout = Path("/usr"), Path("/usr/src/app")
    binds = {path: path for path in (usr, usr / "lib", checkout / "judge")}
    assert stack(binds, {checkout, checkout / "data/tasks", Path("/elsewhere")}) == {
        usr: usr,
        checkout: None,
        checkout / "judge": checkout / "judge",
    }


def test_a_folder_with_a_longer_name_is_not_mistaken_for_a_child():
    assert stack({Path("/a"): Path("/a")}, {Path("/ab")}) == {Path("/a"): Path("/a")}


def test_every_link_on_the_way_to_the_interpreter_is_kept(tmp_path):
    write(tmp_path / "3.12.1/bin/python", "")
    (tmp_path / "3.12").symlink_to("3.12.1")
    (tmp_path / "python").symlink_to(tmp_path / "3.12/bin/python")
    assert links_along(tmp_path / "python") == {
        tmp_path / "python": tmp_path / "3.12/bin/python",
        tmp_path / "3.12": Path("3.12.1"),
    }
