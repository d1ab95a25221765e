"""Which proxy leads to the Bot API, by the variables that curl reads."""

import ipaddress
import urllib.request
from collections.abc import Mapping, Sequence
from urllib.parse import SplitResult, urlsplit


def proxy_for(url: str, saved: Mapping[str, str]) -> str | None:
    """The process's own variables outrank the `saved` ones, and those outrank a Mac's system settings."""
    sources = (urllib.request.getproxies_environment(), _by_scheme(saved), urllib.request.getproxies())
    target = urlsplit(url)
    proxy = _first(sources, target.scheme, "all")
    exceptions = _first(sources, "no").lower().replace(",", " ").split()
    if not proxy or any(_covers(exception, target) for exception in exceptions):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    # GNOME writes socks:// for version 5.
    return proxy.replace("socks://", "socks5://", 1)


def _first(sources: Sequence[Mapping[str, str]], *names: str) -> str:
    return next((source[name].strip() for source in sources for name in names if source.get(name)), "")


def _by_scheme(variables: Mapping[str, str]) -> dict[str, str]:
    # Sorted, a name in lower case comes last, and so wins.
    return {
        name.lower().removesuffix("_proxy"): text
        for name, text in sorted(variables.items())
        if text and name.lower().endswith("_proxy")
    }


def _covers(exception: str, target: SplitResult) -> bool:
    host = target.hostname or ""
    if exception in ("*", target.netloc.lower(), f"{target.scheme}://{host}"):
        return True
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(exception.strip("[]"), strict=False)
    except ValueError:
        domain = exception.lstrip("*.")
        return host == domain or host.endswith(f".{domain}")
