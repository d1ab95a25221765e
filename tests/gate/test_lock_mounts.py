from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.gate.lock.kernel import Mount, fewest

paths = st.lists(st.sampled_from(["a", "a b", "b"]), min_size=1, max_size=4).map(lambda way: Path("/", *way))


mounts = st.builds(Mount, paths, paths, st.booleans())


def shown(mounted, path):
    """Where a path leads, and whether it is writable, after mounting these in order."""
    covering = [Mount(Path("/"), Path("/"), True), *(m for m in mounted if path.is_relative_to(m.target))]
    return covering[-1].source / path.relative_to(covering[-1].target), covering[-1].writable


@given(st.lists(mounts), paths)
def test_the_nearest_mount_above_a_path_decides_what_it_shows(wanted, path):
    outermost_first = sorted(wanted, key=lambda mount: len(mount.target.parts))

    assert shown(fewest(wanted), path) == shown(outermost_first, path)


def test_a_mount_that_changes_nothing_is_left_out():
    project, git, hooks = Path("/project"), Path("/project/.git"), Path("/project/.git/hooks")

    assert fewest([Mount(hooks, hooks), Mount(git, git), Mount(project, project, True)]) == (Mount(git, git),)
