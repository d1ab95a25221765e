from math import ceil, log2

import anyio
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.driver.evidence.blame import Nobody, blame
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import State


@given(st.data())
def test_the_first_red_snapshot_names_its_landing_in_few_tries(data):
    """Landing n goes from snapshot 2n to 2n + 1, and the owner's edits lead on to 2n + 2."""
    count = data.draw(st.integers(1, 300))
    first_red = data.draw(st.integers(0, 2 * count))
    checked_by = data.draw(st.none() | st.integers(0, count - 1))
    landings = [
        Landing("", n, "", n, "", "", Work(str(2 * n), str(2 * n + 1)), State.VERIFIED, "")
        for n in range(count)
    ]
    if checked_by is not None:
        landings[checked_by].passed = ("test",)
    tried = set()

    async def passes_on(tree):
        tried.add(tree)
        return int(tree) < first_red

    found = anyio.run(blame, "test", landings, passes_on)

    if checked_by is not None and first_red <= 2 * checked_by + 1:
        assert found is Nobody.NOT_THE_CODE
    elif first_red == 0:
        assert found is Nobody.RED_BEFORE
    else:
        assert found is (landings[first_red // 2] if first_red % 2 else Nobody.OUTSIDE)
    assert len(tried) <= ceil(log2(count + 1)) + 2
