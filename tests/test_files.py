import errno
import fcntl
import os
import sys

import pytest

from leopold_driver.files import real_path, replace_file


@pytest.mark.parametrize("refused", [False, True])
def test_a_full_sync_is_used_where_there_is_one_and_a_plain_one_if_it_is_refused(
    refused, tmp_path, monkeypatch
):
    synced = []

    def full_sync(descriptor, command):
        if refused:
            raise OSError(errno.ENOTSUP, "not supported")
        synced.append("full")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append("plain"))
    replace_file(tmp_path / "file", b"")
    assert synced == ["plain" if refused else "full"] * 2


def test_a_real_path_has_the_spelling_on_disk(tmp_path, monkeypatch):
    (tmp_path / "Café").mkdir()
    (tmp_path / "link").symlink_to("cafe\u0301")
    if sys.platform != "darwin":
        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(os.path, "lexists", lambda path: True)
    assert real_path(tmp_path / "link" / "New") == tmp_path / "Café" / "New"
