from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.gate.lock.kernel import mounts

paths = st.lists(st.sampled_from(["a", "a b", "b"]), min_size=1, max_size=4).map(lambda way: Path("/", *way))


@given(paths, st.lists(paths), paths)
def test_the_nearest_place_above_a_path_decides_whether_it_is_writable(workspace, read_only, path):
    nearest = next((above for above in (path, *path.parents) if above in (workspace, *read_only)), workspace)

    covering = [mount.writable for mount in mounts(workspace, read_only) if path.is_relative_to(mount.target)]

    assert [True, *covering][-1] == (nearest == workspace)


def test_a_plain_workspace_gets_no_mount_of_its_own():
    made = mounts(Path("/project"), [Path("/project/.git/hooks"), Path("/project/.git")])

    assert [(str(mount.target), mount.writable) for mount in made] == [("/project/.git", False)]
