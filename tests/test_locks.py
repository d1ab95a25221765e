import subprocess
import sys
import threading

import pytest

from leopold_driver.locks import Locked, is_locked, lock_file, try_lock_file

HOLD = """
import pathlib, sys
from leopold_driver.locks import lock_file
with lock_file(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lock"


@pytest.mark.parametrize(("first", "second"), [(False, False), (False, True), (True, False)])
def test_an_exclusive_lock_is_held_beside_no_other(path, first, second):
    with lock_file(path, shared=first), pytest.raises(Locked) as refusal:
        lock_file(path, shared=second, patience=0.03)
    assert refusal.value.path == path
    lock_file(path, shared=second).close()


def test_shared_locks_are_held_together(path):
    with lock_file(path, shared=True), lock_file(path, shared=True):
        assert try_lock_file(path) is None
        assert not is_locked(path)


@pytest.mark.parametrize("patience", [60, None])
def test_a_patient_taker_gets_the_lock_and_what_its_last_holder_wrote(path, patience):
    held = lock_file(path)
    held.write("first")
    threading.Timer(0.05, held.close).start()
    with lock_file(path, patience=patience) as file:
        file.seek(0)
        assert file.read() == "first"


def test_asking_makes_no_file(path):
    assert not is_locked(path)
    assert not path.exists()


def test_a_lock_goes_with_a_killed_process(path):
    command = [sys.executable, "-c", HOLD, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert is_locked(path)
        holder.kill()
    assert not is_locked(path)
