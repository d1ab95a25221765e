"""Every prompt, as a Jinja file beside this one. A variable that is not given is an error."""

from functools import cache
from typing import TYPE_CHECKING

from leopold_driver.text import fenced, one_line

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **variables: object) -> str:
    return _environment().get_template(f"{name}.md.j2").render(variables).strip()


@cache
def _environment() -> "Environment":
    # Commands that render nothing import this module too, and must start fast.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(fenced=fenced, one_line=one_line)
    return environment
