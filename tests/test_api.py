import pytest

import leopold_driver
from leopold_driver import LeopoldError, NoLoginError, open_session
from leopold_driver.testing import Fail, Say
from rig import bash


def test_every_public_name_loads():
    assert all(getattr(leopold_driver, name).__name__ == name for name in leopold_driver.__all__)
    with pytest.raises(AttributeError):
        _ = leopold_driver.Ledger


@pytest.mark.anyio
async def test_a_session_is_gated_by_default_and_raises_typed_errors(project, model):
    here = project("- [ ] unused")
    refused = Fail(401, "authentication_error", "invalid x-api-key")
    model.script = lambda request: [bash("git tag mine"), Say("No tag."), Say("Again."), *[refused] * 9]

    async with open_session(cwd=here.root) as session:
        first, second = await session.ask("Tag it"), await session.ask("And now?")
        with pytest.raises(NoLoginError) as raised:
            await session.ask("Still there?")

    assert (first.text, second.text, here.git("tag")) == ("No tag.", "Again.", "")
    assert first.cost_usd == pytest.approx(2 * second.cost_usd)
    assert isinstance(raised.value, LeopoldError)


def test_a_session_in_a_folder_that_is_missing_is_refused(tmp_path):
    with pytest.raises(leopold_driver.UsageError, match="nowhere is not a folder"):
        leopold_driver.open_session(cwd=tmp_path / "nowhere")
