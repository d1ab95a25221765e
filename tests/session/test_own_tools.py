import pytest
from pydantic import BaseModel

from leopold_driver import UsageError
from leopold_driver.gate import ReadOnly
from leopold_driver.session import OwnTool, SessionOptions, start_session
from leopold_driver.testing import Call, Say


class Number(BaseModel):
    value: int


@pytest.mark.anyio
@pytest.mark.parametrize("project_context", [True, False])
async def test_a_tool_of_our_own_is_offered_at_once_and_its_errors_reach_the_model(
    tmp_path, model, project_context
):
    async def halve(number):
        if number.value % 2:
            raise UsageError("that is odd")
        return f"half is {number.value // 2}"

    tool = OwnTool("halve", "Halves a number.", Number, halve)
    model.script = lambda request: [*(Call(tool.full_name, {"value": n}) for n in (8, 3)), Say("Done.")]
    options = SessionOptions(tmp_path, ReadOnly(), own_tools=[tool], project_context=project_context)

    async with start_session(options) as session:
        await session.ask("Halve.")

    first, even, odd = model.requests
    assert tool.full_name in first.tools
    assert "half is 4" in even.latest
    assert "that is odd" in odd.latest
