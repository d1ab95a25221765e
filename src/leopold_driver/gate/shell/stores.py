"""Judges the clients of databases and of container engines, which hold data that no snapshot does."""

from leopold_driver.gate.denial import Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.rules import remote as rules
from leopold_driver.gate.rules.verbs import READING
from leopold_driver.gate.shell import hosts
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import UNKNOWN, plain
from leopold_driver.gate.shell.names import flag_values, parts, subcommands
from leopold_driver.gate.shell.options import read_options


def is_disposable(call: Call) -> bool:
    """Whether the command names a database or a stage that is for tests."""
    names = parts(" ".join([*call.arguments, *hosts.stages_set(call)]))
    return not rules.DISPOSABLE.isdisjoint(names)


def database_objection(name: str, call: Call) -> Why | None:
    operands = subcommands(call.arguments)
    addresses = [word for word in operands if "@" in word and " " not in word]
    addresses += [word[2:] for word in call.arguments if word.startswith("-h")]
    if name in ("mongo", "mongosh", "cqlsh"):
        addresses += [word for word in operands[:1] if not word.endswith(".js")]
    if name == "snowsql" or hosts.names_a_far_host(call) or any(map(hosts.is_far, addresses)):
        return Why.REMOTE
    texts = _statements(name, call)
    if UNKNOWN in operands[:1] and any(map(rules.WRITES.search, texts)):
        return Why.REMOTE
    if any(map(rules.DESTROYS.search, texts)) and not is_disposable(call):
        return Why.DATA
    return None


def judge_file_database(name: str, call: Call) -> None:
    if any(map(rules.DESTROYS.search, _statements(name, call))):
        for path in subcommands(call.arguments)[:1]:
            call.change(path, Change.WRITE)


def container_objection(name: str, call: Call) -> Why | None:
    front = read_options(call.arguments, rules.CONTAINER_VALUED, in_front=True)
    rest = front.operands
    if rest[:1] in (["compose"], ["container"]):
        rest = read_options(rest[1:], rules.CONTAINER_VALUED, in_front=True).operands
    group, verb, *_ = *rest, "", ""
    if group in ("ps", "images") or READING.intersection((group, verb)):
        return None
    engines = [*front.values("-H --host"), call.state.variables.get("DOCKER_HOST", "")]
    contexts = set(front.values("--context")) - {"default", "desktop-linux"}
    if not all(map(hosts.is_loopback, engines)) or not all(map(rules.LOCAL_CONTEXTS.fullmatch, contexts)):
        return Why.REMOTE
    if group in ("stack", "service", "swarm", "secret", "node") and verb != "ps":
        return Why.REMOTE
    if any("push=true" in value or "type=registry" in value for value in flag_values(rest, "-o --output")):
        return Why.PUBLISH
    if group == "down" and read_options(rest).has("-v --volumes"):
        return Why.DATA
    if group in ("volume", "system", "machine") and verb in ("rm", "remove", "prune", "reset"):
        return Why.DATA
    # What `$(docker ps -q)` lists is the owner's containers too.
    takes_all = group in ("rm", "rmi", "kill", "stop") and UNKNOWN in rest
    if takes_all or group == "prune" or (verb == "prune" and read_options(rest).has("-a --all")):
        return Why.MACHINE
    return None


def _statements(name: str, call: Call) -> list[str]:
    return [plain(text) for text in (name, *call.arguments, call.stdin or "")]
