import pytest

from leopold_driver.brief import has_clause

CHARTER = """\
# What I optimize for
1. **Backward compatibility** — the default output
   must not change. Tests first.
> Don’t break [the public API](https://host/api)
> for anyone.

## Never
- Add a dependency to format `JSON`.
- Guess.
- 不要添加新的依赖项目

Always:
<!-- Prefer the fastest option. -->
"""


@pytest.mark.parametrize(
    "clause",
    [
        "“backward compatibility -- the DEFAULT output must not change.”",
        "- *the default output must not change*",
        "> Don't break the public API for anyone",
        "Tests first",
        "Guess.",
        "Never add a dependency to format JSON",
        "Never: add a dependency",
        "不要添加新的依赖",
    ],
)
def test_a_quote_counts_whatever_its_markup(clause):
    assert has_clause(CHARTER, clause)


@pytest.mark.parametrize(
    "clause",
    [
        "",
        '"..."',
        "the",
        "default output",
        "Never",
        "Always",
        "## What I optimize for",
        "fault output must not",
        "default output must no",
        "Prefer the fastest option.",
        "the default output must change",
        "依赖",
    ],
)
def test_an_invented_or_trivial_quote_does_not_count(clause):
    assert not has_clause(CHARTER, clause)
