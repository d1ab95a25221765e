"""Programs that talk to a host or a database, and how each is told which."""

import re

from leopold_driver.gate.rules.verbs import words

LOOPBACK = re.compile(
    r"(.+\.)?localhost|127(\.\d+){1,3}|0\.0\.0\.0|::1?|host\.docker\.internal|.+\.test|\(local(db)?\)|\.|"
)
LOCAL_CONTEXTS = re.compile(r"(kind|k3d)-.*|minikube|docker-desktop|colima|orbstack|localhost|hardhat|anvil")
CONTEXT_FLAGS = "--context --kube-context --network"
ENDPOINT_FLAGS = "--endpoint-url --endpoint --rpc-url"
HOST_FLAGS = (
    "-h -H -S --host --hostname --server --url -url --uri --addr --address -address --broker --brokers "
    f"--broker-list --bootstrap-server --endpoints {ENDPOINT_FLAGS}"
)
HOST_VARIABLES = re.compile(r"PGHOST|(\w+_)?(DATABASE|DB|MYSQL|POSTGRES|REDIS|MONGO(DB)?)_(URL|URI|HOST)")
STAGE_VARIABLES = re.compile(r"(\w+_)?(ENV|ENVIRONMENT|STAGE|PROFILE|SETTINGS_MODULE)")
DATABASE_URL = re.compile(
    r"\b(postgres(ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql|sqlserver|clickhouse|cockroachdb|neo4j|"
    r"bolt|nats|mqtts?|ldaps?)(\+\w+)?://[^\s'\"]*"
)

DATABASE_CLIENTS = words(
    """
    psql pgcli pg_restore pg_dump pg_dumpall pgbench createdb dropdb createuser dropuser mysql mariadb mycli
    mysqladmin mysqldump mysqlimport mongo mongosh mongorestore mongoimport mongodump redis-cli valkey-cli
    cqlsh clickhouse-client clickhouse sqlcmd sqlplus cockroach influx cypher-shell usql snowsql
    """
)
FILE_DATABASES = words("sqlite3 duckdb")
_STATEMENT = r"(?:^|[;\n=])\s*"
DESTROYS = re.compile(
    rf"{_STATEMENT}(drop\s+(database|schema|table|keyspace|user|role|owned)\b|truncate\s|"
    r"delete\s+from\s+[^\s;]+\s*(;|$)|(dropdb|dropuser|drop|--drop|--clean|flushall|flushdb|shutdown)$)|"
    r"\.(dropDatabase|drop)\(|\.(deleteMany|remove)\(\s*(\{\s*\})?\s*\)|\bdetach\s+delete\b",
    re.IGNORECASE | re.MULTILINE,
)
WRITES = re.compile(rf"{_STATEMENT}(insert|update|delete|alter|grant|revoke)\s", re.IGNORECASE)
#: A database with one of these in its name, or a stage so named, is there to be thrown away.
DISPOSABLE = words("test tests testing testdb tmp temp scratch e2e ci")

#: The flags that take a value.
SSH_VALUED = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w -u"
REMOTE_SHELLS = words("ssh autossh mosh sftp ftp lftp ncftp ncftpput tftp rsh ssh-copy-id sshfs smbclient")
SOCKETS = words("nc ncat netcat socat telnet websocat")
CURL_BODY = (
    "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string -T "
    "--upload-file --post-data --post-file --body-data --body-file"
)
CURL_VALUED = (
    f"{CURL_BODY} -X --request --method --url -H --header -o --output -w --write-out -u --user -A -e -b -c "
    "--user-agent --referer --cookie --cookie-jar -m --max-time --connect-timeout --retry --retry-delay -D "
    "--dump-header -x --proxy --cacert --cert --key -E --resolve --unix-socket -K --config --max-redirs"
)
HTTP_CLIENTS = words("http https xh xhs curlie")
WRITING_METHODS = words("POST PUT PATCH DELETE PURGE")
#: In a program given to `python -c` and its like.
SENDING_CALLS = re.compile(
    r"""\b(?:(?:requests|httpx|axios)\.(?:post|put|patch|delete)|SMTP(?:_SSL)?|FTP|"""
    r"""fetch(?=\([^)]*method\W+(?:POST|PUT|PATCH|DELETE)))\(\s*["'`]([^"'`]+)"""
)

CONTAINER_ENGINES = words("docker podman nerdctl finch docker-compose podman-compose")
CONTAINER_VALUED = "-f --file -p --project-name --profile --env-file --project-directory -H --host --context"

#: Commands that print a stored credential, under the name that `credentials` has for it.
CREDENTIAL_PRINTERS = {
    "github": {"gh": "auth token, auth status -t, auth status --show-token, auth git-credential"},
    "gitlab": {"glab": "auth status -t, auth status --show-token, config get token"},
    "git": {"git": "credential fill, credential-* get"},
    "gpg": dict.fromkeys(("gpg", "gpg2"), "--export-secret-keys, --export-secret-subkeys"),
    "gcloud": {"gcloud": "auth print-*, auth * print-*, config config-helper, secrets versions access"},
    "aws": {
        "aws": "configure export-credentials, configure get *key*, configure get *token*, * get-login*, "
        "* get-*token, sts assume-role*, secretsmanager get-secret-value, ssm --with-decryption",
        "aws-vault": "export",
    },
    "azure": {"az": "account get-access-token, keyvault secret show"},
    "kubernetes": {"kubectl": "config view --raw, config view --flatten, get secret* -o", "oc": "whoami -t"},
    "npm": dict.fromkeys(("npm", "pnpm", "yarn"), "config get *[aA]uth*, token"),
    "vault": {"vault": "print token, kv get, read"},
    "keyring": {
        "security": "find-generic-password, find-internet-password, dump-keychain, export",
        "secret-tool": "lookup, search",
        "keyring": "get",
        **dict.fromkeys(("pass", "gopass"), "show, */*"),
        "op": "read, item get",
        "bw": "get, export, list items",
    },
}
