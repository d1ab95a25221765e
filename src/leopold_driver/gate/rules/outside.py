# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""Commands that reach beyond the workspace: registries, forges, hosts and the machine itself.

Each program has its subcommands, separated by commas. An empty one is the program itself, and `*` stands for
any text.
"""

import re

_NPM = (
    "publish, unpublish, deprecate, dist-tag add, dist-tag rm, owner add, owner rm, access set, access grant"
)
_IMAGES = (
    "push, image push, manifest push, compose push, build --push, buildx build --push, buildx bake --push"
)
_TERRAFORM = (
    "apply, destroy, import, taint, untaint, force-unlock, workspace delete, state rm, "
    "state mv, state push, state replace-*, run-all apply, run-all destroy"
)

PUBLISHERS = {
    "npm": _NPM,
    "pnpm": _NPM,
    "yarn": "publish, npm publish",
    **dict.fromkeys(
        "bun deno jsr lerna changeset vsce ovsx uv poetry pdm hatch flit rye wasm-pack expo".split(),
        "publish",
    ),
    **dict.fromkeys(("semantic-release", "release-it", "np", "gh-pages", "surge", "dput"), ""),
    "ghp-import": "-p, --push",
    "eas": "submit, update",
    "fastlane": "deliver, pilot, supply, beta, * beta, *store, * *store, *testflight, match",
    "twine": "upload, register",
    "setup.py": "upload, register",
    "maturin": "publish, upload",
    "cargo": "publish, yank, release, owner --add, owner --remove",
    "gem": "push, yank, owner --add, owner --remove",
    "rake": "release",
    **dict.fromkeys(("mvn", "mvnw"), "deploy, release:perform, release:prepare"),
    **dict.fromkeys(
        ("gradle", "gradlew", "sbt"),
        "publish, publishPlugins, publishToSonatype, publishSigned, publish*Repository, publish*Central, jib",
    ),
    "dotnet": "nuget push, nuget delete",
    "nuget": "push, delete",
    **dict.fromkeys(("dart", "flutter"), "pub publish"),
    "mix": "hex.publish",
    "pod": "trunk push",
    **dict.fromkeys(("cabal", "stack", "conan", "anaconda", "luarocks", "hf", "huggingface-cli"), "upload"),
    "goreleaser": "release",
    **dict.fromkeys(("docker", "podman", "buildah", "nerdctl", "docker-compose"), _IMAGES),
    "helm": "push, install, upgrade, uninstall, delete, rollback",
    "kubectl": "apply, create, delete, replace, patch, scale, drain, set, rollout restart, rollout undo",
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), _TERRAFORM),
    "pulumi": "up, destroy",
    **dict.fromkeys("netlify fly flyctl firebase serverless sls cdk sam".split(), "deploy, destroy"),
    "vercel": "deploy, --prod, promote, remove",
    "wrangler": "deploy, publish, pages deploy",
    "mkdocs": "gh-deploy",
    "packer": "build",
    "nix": "copy --to",
    "altool": "--upload-app, --upload-package, --notarize-app",
    "rclone": "delete, deletefile, purge, rmdir",
    "aws": "s3 rm, s3 rb, cloudformation deploy",
    "gcloud": "app deploy, run deploy, functions deploy",
}
#: These publish when their last operand is remote, as `s3://bucket` and `remote:folder` are.
COPIERS = {
    "aws": "s3 cp, s3 mv, s3 sync",
    "gsutil": "cp, mv, rm, rsync",
    "gcloud": "storage cp, storage mv, storage rm, storage rsync",
    "rclone": "copy, copyto, move, sync, delete, purge",
    "skopeo": "copy, delete, sync",
}
#: These exist to reach people or other machines, unless they are given one of STAYS_HERE.
REACHERS = {
    **dict.fromkeys(
        """
        mail mailx sendmail msmtp ssmtp mutt neomutt swaks s-nail slackcat telegram-send apprise ansible
        ansible-playbook fab salt salt-ssh pssh parallel-ssh pdsh clush nsupdate ngrok lt localtunnel certbot
        """.split(),
        "",
    ),
    "cloudflared": "tunnel",
    "tailscale": "up, down, funnel, serve",
    "knife": "ssh, bootstrap, * delete",
    "mc": "rm, rb, mb, mirror, cp, mv",
}
STAYS_HERE = re.compile(r"--(check|syntax-check|list-\w+|connection=local)|local|localhost\b.*|127\.0.*|list")
#: These take several tasks in a row, so the one that publishes may come anywhere.
TASK_RUNNERS = frozenset({"mvn", "mvnw", "gradle", "gradlew", "sbt", "rake", "setup.py"})
#: Subcommands after which the words are a script's or a package's own.
HARMLESS_VERBS = frozenset("run run-script test install i add remove view info search help exec".split())
REHEARSAL_FLAGS = frozenset({"--dry-run", "--dryrun", "--snapshot", "--help"})

#: Other programs that commit, tag or move git, unless given their NO_GIT_FLAGS.
GIT_WRITERS = {
    **dict.fromkeys(
        ("npm", "pnpm", "yarn"),
        "version major, version minor, version patch, version premajor, version preminor, version prepatch, "
        "version prerelease, version from-git, version NUMBER, version --major, version --minor, "
        "version --patch, version --new-version",
    ),
    "lerna": "version",
    **dict.fromkeys("standard-version commit-and-tag-version bfg lint-staged husky bumpp".split(), ""),
    **dict.fromkeys(("bumpversion", "bump2version"), ""),
    "bump-my-version": "bump",
    "bumpver": "update",
    "tbump": "NUMBER",
    "cog": "bump, commit",
    "nx": "release",
    "changeset": "tag",
    **dict.fromkeys(("mvn", "mvnw"), "scm:checkin, scm:tag, scm:branch"),
    "cz": "commit, bump",
    **dict.fromkeys(("pre-commit", "lefthook"), "install, uninstall, init"),
    "gh": "pr checkout, co, repo sync, repo set-default, issue develop",
    "glab": "mr checkout",
    "jj": "commit, new, describe, squash, rebase, abandon, restore, undo, git push, git fetch",
    "gt": "create, modify, submit, sync, restack",
}
#: Each choice is the flags that must all be given. A version bumper's own config may turn commits on.
NO_GIT_FLAGS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "lerna"), ("--no-git-tag-version", "--git-tag-version=false")),
    **dict.fromkeys(("bumpversion", "bump2version", "bump-my-version"), ("--no-commit --no-tag", "-n")),
    "bumpp": ("--no-commit --no-tag --no-push",),
    "bumpver": ("--no-commit", "--dry"),
    "tbump": ("--only-patch",),
    "cz": ("--files-only",),
}

_SERVICE = "stop, restart, reload, kill, enable, disable, mask, daemon-reload, set-*"
_PACKAGES = "remove, purge, autoremove, erase, del, uninstall, dist-upgrade, full-upgrade"
MACHINE_CHANGERS = {
    **dict.fromkeys(("shutdown", "reboot", "halt", "poweroff", "mkfs", "wipefs", "at"), ""),
    **dict.fromkeys(
        """
        useradd userdel usermod adduser deluser groupadd groupdel passwd chpasswd chsh visudo umount swapoff
        mkswap modprobe rmmod insmod setenforce update-grub grub-install update-ca-certificates
        """.split(),
        "",
    ),
    **dict.fromkeys(("systemctl", "supervisorctl"), f"reboot, poweroff, halt, suspend, {_SERVICE}"),
    **dict.fromkeys(("service", "rc-service"), "* stop, * restart, * reload"),
    "launchctl": f"load, unload, bootstrap, bootout, kickstart, remove, setenv, {_SERVICE}",
    **dict.fromkeys("apt apt-get dnf yum zypper apk snap flatpak port".split(), _PACKAGES),
    "brew": "uninstall, remove, rm, services stop, services restart",
    "pacman": "-R, -Rs, -Rns, -Syu",
    "dpkg": "-r, -P, --remove, --purge",
    **dict.fromkeys(("npm", "pnpm"), "adduser, config set, uninstall -g, uninstall --global, rm -g"),
    **dict.fromkeys(("pip", "pip3"), "config set"),
    "rustup": "default, self uninstall, toolchain uninstall",
    "go": "env -w",
    "kubectl": "config use-context",
    "defaults": "write, delete, import",
    "security": "add-*, delete-*, set-*, import, unlock-keychain",
    "sysctl": "-w, -p, *=*",
    "ip": "* add, * del, * delete, * set, * flush",
    "mount": "*",
    "tmux": "kill-server",
    **dict.fromkeys(("minikube", "colima", "multipass"), "delete"),
    "pm2": "kill, startup, * all",
    "simctl": "erase all, delete all",
    **dict.fromkeys(("zfs", "zpool"), "destroy, rollback"),
    "claude": "mcp add, mcp add-json, mcp remove, config set, config add, plugin install",
    "leopold": "answer, tell, overrule, revise, accept, undo, commit, stop, skills",
}
#: Given anything but one of ONLY_LOOKS, these change the system.
ADMINISTRATORS = frozenset(
    """
    iptables ip6tables nft ufw firewall-cmd pfctl fdisk sfdisk parted diskutil cryptsetup lvremove
    networksetup scutil pmset nvram csrutil spctl systemsetup dscl tmutil hostnamectl timedatectl
    update-alternatives
    """.split()
)
ONLY_LOOKS = re.compile(r"-[lLSgp]|-*(list|status|show|get|info|print|display|query|read|state|dns).*")

#: `gh` and its like are allow-lists, as git is.
FORGES = frozenset({"gh", "glab"})
FORGE_READING_GROUPS = frozenset({"status", "search", "help", "version", "completion", "browse"})
FORGE_READING_VERBS = frozenset(
    "list ls view status diff checks watch download get check verify trace token".split()
)
FORGE_BODY_FLAGS = "-f --raw-field -F --field --input"
FORGE_VALUED = f"-R --repo -X --method -H --header -q --jq -t --template --hostname {FORGE_BODY_FLAGS}"
