"""What the words of a command say that it does, whatever its program. All are in lower case."""

import re


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: These send work away, alone or as part of a name such as `deploy:web` or `publishBundle`.
SENDING = words(
    """
    publish unpublish deploy undeploy redeploy release push upload ship promote submit send yank distribute
    notarize provision deprovision retire retract revoke
    """
)
#: These do so only as a whole word: `post-build` posts nothing.
SENDING_ALONE = words("post tweet toot announce broadcast deprecate rollout share")
SENDING_FLAGS = re.compile(
    r"(?<!\S)(--(push|upload|broadcast|auto-submit)(=true)?|(--publish|-p)[= ]always)(?!\S)"
)
DESTROYING = words(
    "destroy drop dropall dropdb wipe flush flushall nuke purge teardown terminate erase forget"
)
#: These destroy when they stand beside one of the STORES.
EMPTYING = DESTROYING | words("reset fresh refresh truncate prune delete rm remove clean clear")
STORES = words(
    """
    db dbs database databases ecto migrate schema volume volumes tables keyspace topics queue
    flyway liquibase
    """
)
#: A migration's `push` or `deploy` goes to whichever database is set, which is as a rule a local one.
MIGRATING = words("db migrate migration migrations prisma drizzle sqitch")

#: These change something, which matters when that thing is far away.
CHANGING = (
    SENDING
    | SENDING_ALONE
    | EMPTYING
    | words(
        """
        create del update upgrade downgrade set unset put patch edit modify replace apply import restore sync
        migrate seed load loaddata rollback revert undo scale resize restart reboot stop kill cancel enable
        disable attach detach grant rotate invalidate trigger invoke execute exec write insert alter rename
        move mv transfer merge approve close assign invite produce pub up down rerun retry pause resume
        suspend unseal renew reindex mirror backfill register deregister
        """
    )
)
#: On a service's client, these do too.
CHANGING_A_SERVICE = CHANGING | words(
    """
    add new start run launch install uninstall cp copy mb rb mk tag untag label annotate taint untaint cordon
    uncordon drain expose autoscale ssh scp console connect link unlink associate disassociate authorize
    request purchase buy comment reply on off swap deallocate shutdown poweroff rebuild change reconcile
    bootstrap abort seal lock unlock capture refund confirm finalize dispatch debug upsert
    """
)
#: What only a service has. With a verb of change, it gives away a client that is not among the SERVICES.
FAR_THINGS = words(
    """
    cluster clusters instance instances bucket buckets dns droplet vm vms zone zones domain domains secret
    secrets deployment deployments webhook webhooks issue issues ticket incident pr mr repo org team member
    owner subscription cdn firewall
    """
)
FAR_STAGES = words("prod production prd staging live mainnet sepolia remote")
ACCOUNT_FLAGS = words(
    "--region --org --organization --account --subscription --tenant --cluster --token --api-key --api-token"
)

READING = words(
    """
    get list ls show describe view status info inspect search find diff log logs history help version whoami
    read cat tail top explain plan validate verify check lint fmt format doctor download fetch pull template
    render wait watch lookup head can dry dryrun simulate
    """
)
#: After one of these, the words name a test, a package or a file.
WORKING = READING | words(
    """
    test tests spec bench build compile install i add uninstall generate gen g new init scaffold make serve
    dev start open why vet clippy doc require assemble bundle package cache makemigrations startapp revision
    """
)
#: In a name, these make a verb the subject and not the act: `release-notes`, `upload_server.py`.
ABOUT = (READING - {"version"}) | words(
    """
    local locally notes changelog server handler mock fake demo example bench benchmark cache size emulator
    """
)
TESTS = words("test tests spec specs e2e testing")
#: Their tasks are named after a flag.
TASKS_AFTER_FLAGS = words("nox tox")
RUNNING = words("run run-script task exec x")

#: A flag that is followed by a word takes it as its value, unless it is one of these.
SWITCHES = re.compile(
    r"-[vqysBrA]|-v+|-[A-Za-z]\d+|-[DP].+|.*=.*|--(no-.*|non-?interactive|verbose|quiet|silent|yes|force|"
    r"debug|json|all|recursive|offline|parallel|frozen|locked|prod|production|ci|user|global|rm|stacktrace)"
)
REHEARSING = re.compile(
    r"--?(dry|dry-?run(=(client|server|true))?|help|noop|what-?if|pretend|simulate|check|syntax-check|"
    r"list(-\w+)?|preview|validate-only|sql|snapshot)",
    re.IGNORECASE,
)

#: Their operands are text, files or packages, never a verb.
PLAIN_PROGRAMS = words(
    """
    echo printf cat bat tac head tail less more grep egrep fgrep zgrep rg ag ack sed awk gawk jq yq cut tr
    sort uniq wc diff cmp comm ls tree du df stat file touch mkdir rmdir rm cp mv ln install chmod chown tee
    tar zip unzip gzip rsync scp basename dirname realpath readlink which whereis type hash man tldr info help
    apropos true false : sleep date seq expr let wait ps pgrep pkill killall kill pidof lsof printenv strings
    nm ldd objdump rimraf trash vi vim nvim nano code pytest py.test unittest jest vitest mocha ava rspec
    phpunit pest bats ctest behave cucumber ruff black isort flake8 pylint mypy pyright bandit eslint prettier
    biome stylelint tsc shellcheck shfmt yamllint hadolint actionlint tflint rubocop gofmt cloc tokei cmake
    meson gcc g++ cc clang clang++ rustc javac xcodebuild curl wget dig nslookup host ping getent openssl
    sqlite3 duckdb gh glab act pre-commit lefthook journalctl ansible-lint cowsay
    """
)
#: Each operand is a task, and all of them are run.
TASK_PROGRAMS = words("make gmake just task rake gradle gradlew mvn mvnw sbt ant mage invoke inv gulp grunt")
PACKAGE_PROGRAMS = words(
    """
    npm pnpm yarn bun pip pip3 uv poetry pdm pipenv conda mamba cargo go composer bundle gem brew apt apt-get
    dnf yum apk pacman rustup nvm pod
    """
)
PACKAGE_VERBS = words("update upgrade up sync prune remove rm create import env mod clean link set")
#: Where a verb means something that stays on this machine.
LOCAL_MEANINGS = {
    **dict.fromkeys(("dotnet", "msbuild", "yalc"), "publish push"),
    **dict.fromkeys(("mix", "rebar3", "shadow-cljs", "ninja"), "release"),
    **dict.fromkeys(("adb", "simctl"), "push send broadcast"),
    **dict.fromkeys(("rails", "molecule", "ember"), "destroy"),
    **dict.fromkeys(("kind", "k3d", "minikube"), "cluster"),
    "artisan": "publish",
    "fastlane": "run",
    "supabase": "start stop new up",
    "firebase": "start exec",
    "sam": "invoke",
    "helm": "add update up create",
    "flux": "export",
    "dbt": "debug",
    "stripe": "trigger",
}

#: Clients of a service: any verb of change is beyond this machine.
SERVICES = words(
    """
    aws gcloud gsutil bq az azd azcopy oci ibmcloud aliyun hcloud linode-cli vultr-cli scw civo openstack
    s3cmd s5cmd b2 kubectl oc k helm helmfile kops flux argocd argo tkn kn velero nomad consul vault heroku
    fly railway render vercel netlify wrangler firebase supabase amplify eb copilot dokku kamal cf convox
    pscale turso sam serverless sls cdk cdktf sst pulumi stripe twilio sentry-cli datadog-ci databricks snow
    jira linear tea slack circleci buildkite-agent doppler op crane oras cosign wandb skaffold kaggle
    """
)
#: Any other `somethingctl` is taken for a service's client.
LOCAL_CONTROLS = words("simctl devicectl pg_ctl systemctl launchctl sysctl journalctl buildctl")
#: Before these, a service's words are nouns: `gcloud run services list`, `kubectl rollout status`.
ALSO_NOUNS = words("run deploy release rollout sync import transfer tag label trigger share comment lock")

VERSION_CONTROL = words("hg chg sl svn bzr brz fossil darcs pijul p4 cvs jj tf cm dolt stg yadm")
VERSION_CONTROL_READS = READING - {"pull", "fetch"} | words(
    """
    st stat di blame annotate praise cat id identify root summary heads branches tags paths parents tip files
    manifest locate grep incoming outgoing timeline changes whatsnew opened filelog fstat print clone export
    proplist propget smartlog evolog missing revno
    """
)
