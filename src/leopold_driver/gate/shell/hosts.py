"""Where a command is aimed, and whether it sends anything there."""

import re

from leopold_driver.gate.rules import remote as rules
from leopold_driver.gate.rules.verbs import ACCOUNT_FLAGS, FAR_STAGES
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import UNKNOWN, plain
from leopold_driver.gate.shell.names import flag_values, parts
from leopold_driver.gate.shell.options import read_options

_ADDRESS = re.compile(r"(?:[\w+:]+://|tcp\d?:)?(?:[^/]*@)?(?:\[([^]]*)\]|(::1$|[^/:?#,;\\]*))", re.IGNORECASE)


def host_of(address: str) -> str:
    found = _ADDRESS.match(plain(address))
    return (found[1] or found[2] or "").lower() if found else ""


def is_loopback(address: str) -> bool:
    return bool(rules.LOOPBACK.fullmatch(host_of(address)))


def is_far(address: str) -> bool:
    """A bare name such as `db` is taken for a container, unless it names a stage."""
    host = host_of(address)
    return not is_loopback(address) and ("." in host or ":" in host or _names_a_stage(host))


def is_aimed_here(call: Call) -> bool:
    """At an emulator or a cluster on this machine."""
    contexts = flag_values(call.arguments, rules.CONTEXT_FLAGS)
    endpoints = flag_values(call.arguments, rules.ENDPOINT_FLAGS)
    return any(map(rules.LOCAL_CONTEXTS.fullmatch, contexts)) or any(map(is_loopback, endpoints))


def names_a_far_host(call: Call) -> bool:
    text = plain(" ".join(call.arguments))
    # Other programs give the short flags other meanings, such as a header or a file.
    flagged = [value for value in flag_values(call.arguments, rules.HOST_FLAGS) if " " not in value]
    urls = [found[0] for found in rules.DATABASE_URL.finditer(text)]
    settings = re.findall(r"(?i)(?<![\w-])(?:host|server)=([^\s;]+)", text)
    variables = _values(call, rules.HOST_VARIABLES)
    return any(is_far(address) or address == UNKNOWN for address in variables) or any(
        map(is_far, [*flagged, *urls, *settings])
    )


def is_aimed_far(call: Call) -> bool:
    """At another host, at an account, or at a stage such as production."""
    flags = {word.partition("=")[0] for word in call.arguments}
    names = [word for word in call.arguments if " " not in word and "/" not in word]
    stages = [*names, call.name, *stages_set(call)]
    return names_a_far_host(call) or bool(flags & ACCOUNT_FLAGS) or any(map(_names_a_stage, stages))


def stages_set(call: Call) -> list[str]:
    return _values(call, rules.STAGE_VARIABLES)


def sends(name: str, call: Call) -> bool:
    """Whether a network client sends data to another host, or runs something there."""
    if name in ("curl", "wget"):
        return _transfer_sends(name, call)
    if name in rules.HTTP_CLIENTS:
        return _request_sends(call)
    if name in rules.REMOTE_SHELLS:
        options = read_options(call.arguments, rules.SSH_VALUED, in_front=True)
        # `ssh -T git@host` only asks who the key belongs to.
        only_asks = options.has("-G -V") or (options.has("-T") and len(options.operands) == 1)
        return not only_asks and not all(map(is_loopback, options.operands[:1]))
    if name in rules.SOCKETS:
        options = read_options(call.arguments, "-w -p -s -q -i -e -c")
        addresses = options.operands[:1]
        if name == "socat":
            addresses = re.findall(r"(?i)\b(?:tcp|udp|openssl)\d?:(\S+)", " ".join(options.operands))
        return not options.has("-z -l") and not all(map(is_loopback, addresses))
    return False


def _transfer_sends(name: str, call: Call) -> bool:
    # To wget, curl's short flags for a body mean other things.
    body = " ".join(flag for flag in rules.CURL_BODY.split() if name == "curl" or flag.startswith("--"))
    options = read_options(call.arguments, rules.CURL_VALUED + (" -O -P" if name == "wget" else ""))
    methods = {method.upper() for method in options.values("-X --request --method")}
    has_file = any("@" in value for value in options.values(body))
    has_body = options.has(body) and (has_file or not options.has("-G --get"))
    if options.has("--unix-socket") or not (has_body or methods & rules.WRITING_METHODS):
        return False
    addresses = [word for word in (*options.operands, *options.values("--url")) if not word.isdecimal()]
    return not all(map(is_loopback, [word for word in addresses if "://" in word] or addresses))


def _request_sends(call: Call) -> bool:
    operands = read_options(call.arguments, "-a --auth -A -o --output --session --timeout -p").operands
    method = ""
    if operands and operands[0].upper() in (*rules.WRITING_METHODS, "GET", "HEAD", "OPTIONS"):
        method = operands.pop(0).upper()
    has_body = call.stdin is not None or any(re.match(r"[\w.-]*(:?=(?!=)|@)", item) for item in operands[1:])
    return (method in rules.WRITING_METHODS or has_body) and not all(map(is_loopback, operands[:1]))


def _values(call: Call, names: re.Pattern[str]) -> list[str]:
    """What the script itself has set. The owner's own environment is theirs to aim."""
    return [value for name, value in call.state.variables.items() if names.fullmatch(name)]


def _names_a_stage(word: str) -> bool:
    return not FAR_STAGES.isdisjoint(parts(word))
