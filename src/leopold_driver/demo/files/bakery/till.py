"""The bakery's till. Money is counted in pence."""

PRICES = {"bun": 80, "loaf": 325}


def cost(name: str, count: int) -> int:
    """
    >>> cost("bun", 3)
    240
    """
    return PRICES[name] * count


def label(pence: int) -> str:
    return f"{pence}p"
