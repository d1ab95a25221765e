import errno
import os

import pytest

from leopold_driver.errors import UsageError, explain
from leopold_driver.files import naming, replace_file

ADVICE = "Free some space on the disk, then try again."


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (UsageError("Do this."), "Do this."),
        (OSError(errno.EACCES, "Permission denied", "a"), "a: Permission denied"),
        (OSError(errno.EXDEV, "Cross-device link", "a", None, "b"), "a -> b: Cross-device link"),
        (OSError(errno.ENOSPC, "No space"), f"No space. {ADVICE}"),
        (OSError(errno.EDQUOT, "Over quota", "a"), f"a: Over quota. {ADVICE}"),
        (OSError("no number"), "no number"),
        (TimeoutError(), "TimeoutError()"),
        (KeyError("a"), "KeyError('a')"),
    ],
)
def test_an_error_is_explained_with_its_path_and_cause(error, shown):
    assert explain(error) == shown


def test_a_failed_replacement_names_the_target_and_not_its_draft(tmp_path):
    target = tmp_path / "absent/file"
    with pytest.raises(FileNotFoundError) as failure:
        replace_file(target, b"")
    assert explain(failure.value) == f"{target}: No such file or directory"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_write_to_a_full_disk_is_given_its_path(tmp_path):
    with pytest.raises(OSError, match="space") as failure, naming(tmp_path), open("/dev/full", "w") as file:
        file.write("a")
    assert explain(failure.value) == f"{tmp_path}: No space left on device. {ADVICE}"
