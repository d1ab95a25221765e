# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""Programs that start other programs, change files, or print something that the gate can foresee."""

from dataclasses import dataclass

from leopold_driver.gate.places import Change


@dataclass(frozen=True)
class Wrapper:
    """A program whose operands are another command. Flags are listed with spaces between them."""

    valued: str = ""  # flags that take a value
    skip: int = 0  # operands that come before the command
    folder: str = ""  # flags that name the folder to run in
    script: str = ""  # flags whose value is a shell script
    joined: bool = False  # the operands are joined and given to a shell


_UV = Wrapper(
    "--with -w --with-editable --with-requirements --python -p --project --package --extra --group --from "
    "--only-group --no-group --env-file --index --index-url --extra-index-url --config-file --cache-dir",
    folder="--directory",
)
_NPX = Wrapper("-p --package -w --workspace --prefix --registry --cache", script="-c --call")
_PNPM = Wrapper("-F --filter --package", folder="-C --dir --cwd")
_CONDA = Wrapper("-n --name -p --prefix", folder="--cwd")
_SUDO = Wrapper("-u --user -g --group -h --host -p --prompt -C -R -r -t -T -U", folder="-D --chdir")

WRAPPERS = {
    **dict.fromkeys(
        "nohup setsid busybox toybox unbuffer chronic nocache caffeinate valgrind fakeroot proxychains "
        "torsocks dbus-run-session cross-env shx".split(),
        Wrapper(),
    ),
    **dict.fromkeys(("sudo", "doas", "pkexec"), _SUDO),
    **dict.fromkeys(("su", "runuser"), Wrapper("-u -s -g", script="-c --command")),
    "env": Wrapper("-u --unset -P", folder="-C --chdir", script="-S --split-string"),
    "time": Wrapper("-f --format -o --output"),
    "timeout": Wrapper("-s --signal -k --kill-after", skip=1),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c --class -n --classdata"),
    **dict.fromkeys(("chrt", "taskset", "chroot"), Wrapper(skip=1)),
    "stdbuf": Wrapper("-i -o -e"),
    "flock": Wrapper("-w --timeout -E", skip=1, script="-c --command"),
    **dict.fromkeys(("strace", "ltrace"), Wrapper("-e -o -p -s -u -E")),
    "xvfb-run": Wrapper("-n -s -e -f --server-args"),
    "script": Wrapper(skip=1, script="-c --command"),
    "watch": Wrapper("-n --interval", joined=True),
    "entr": Wrapper(joined=True),
    "dotenv": Wrapper("-e -f -v"),
    "nix-shell": Wrapper("-p -A -I", script="--run --command"),
    **dict.fromkeys(("uv run", "uv tool run", "uvx"), _UV),
    **dict.fromkeys(("npx", "npm exec", "npm x", "bunx", "bun x", "pnpx"), _NPX),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _PNPM),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _CONDA),
    **dict.fromkeys(
        "poetry run,pipenv run,pdm run,hatch run,rye run,pixi run,pipx run,bundle exec,asdf exec,pyenv exec,"
        "rbenv exec,corepack,xcrun".split(","),
        Wrapper("--spec -e --environment"),
    ),
    **dict.fromkeys(("direnv exec", "rustup run"), Wrapper(skip=1)),
    **dict.fromkeys(
        "devbox run,stack exec,cabal exec,opam exec,volta run,fnm exec,op run,doppler run,infisical run,"
        "dotenvx run,composer exec".split(","),
        Wrapper("--node --npm --using --switch --env-file --env --project --config -f -p -c"),
    ),
    "aws-vault exec": Wrapper("-d --duration --region", skip=1),
    **dict.fromkeys(("mise exec", "mise x"), Wrapper(script="-c --command")),
}
#: In these, the command is all that follows one of the flags.
COMMAND_AFTER = {"nix": ("-c", "--command"), "cmake": ("-E",)}
#: Packages that `npx` is given in place of the program that they hold.
PACKAGES = {
    "@changesets/cli": "changeset",
    "@vscode/vsce": "vsce",
    "aws-cdk": "cdk",
    "eas-cli": "eas",
    "firebase-tools": "firebase",
    "netlify-cli": "netlify",
}
#: `yarn` and `pnpm` start these when they are named as if they were subcommands.
STARTED_BY_NAME = frozenset(
    "git rimraf shx lerna nx changeset semantic-release release-it vsce lint-staged husky bumpp".split()
)
#: Programs whose operands are each a shell script.
SCRIPT_RUNNERS = {
    "hyperfine": "-w --warmup -r --runs -n --export-json --export-markdown --export-csv",
    "concurrently": "-n --names -c --prefix-colors -p --prefix",
}
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh"})
#: The flags that give an interpreter its program.
INTERPRETERS = {
    "python": "-c",
    "pypy": "-c",
    "node": "-e --eval -p --print",
    "bun": "-e --eval",
    "tsx": "-e --eval",
    "ruby": "-e",
    "perl": "-e -E",
    "php": "-r",
    "rscript": "-e",
}
#: Calls in such a program whose literal arguments are a command.
RUNNING_CALLS = (
    "system popen Popen run call check_call check_output getoutput exec execSync execFile execFileSync "
    "spawn spawnSync shell_exec passthru"
)
#: Calls that change files, by what becomes of each argument.
FILE_CALLS: dict[tuple[Change | None, ...], str] = {
    (Change.REMOVE,): "rmtree os.remove unlink rmSync unlinkSync rmdirSync removeSync rm_rf rm_r remove_tree "
    "File.delete",
    (Change.WRITE,): "writeFile writeFileSync writeTextFile writeTextFileSync createWriteStream truncateSync "
    "os.truncate File.write Bun.write file_put_contents",
    (Change.ADD,): "appendFile appendFileSync",
    (None, Change.WRITE): "shutil.copy shutil.copy2 copyfile copyFile copyFileSync FileUtils.cp",
    (Change.REMOVE, Change.WRITE): "shutil.move os.rename os.replace renameSync File.rename FileUtils.mv",
}
#: Calls that take a path and a mode.
OPENING_CALLS = "open fopen openSync"
#: Methods of `Path("...")`.
PATH_METHODS = {
    **dict.fromkeys(("write_text", "write_bytes"), Change.WRITE),
    **dict.fromkeys(("unlink", "rename", "replace"), Change.REMOVE),
    "touch": Change.ADD,
}


@dataclass(frozen=True)
class Writer:
    """A program that changes the files that it is given."""

    change: Change
    valued: str = ""
    skip: int = 0  # operands that come before the files
    when: str = ""  # it changes them only with one of these flags
    unless: str = ""
    switch: tuple[str, Change] | None = None  # flags that make it another kind of change


_OWNERSHIP = Writer(Change.ADD, skip=1, switch=("-R --recursive", Change.ADD_BELOW))

WRITERS = {
    "rm": Writer(Change.UNLINK, switch=("-r -R --recursive --rec --recu --recur --recurs", Change.REMOVE)),
    **dict.fromkeys(("rmdir", "unlink"), Writer(Change.UNLINK)),
    **dict.fromkeys(("rimraf", "trash", "trash-put", "del-cli", "srm"), Writer(Change.REMOVE)),
    "shred": Writer(Change.WRITE, "-n -s --iterations --size"),
    "truncate": Writer(Change.WRITE, "-s --size -r --reference"),
    "tee": Writer(Change.WRITE, switch=("-a --append", Change.ADD)),
    "sponge": Writer(Change.WRITE, switch=("-a", Change.ADD)),
    "touch": Writer(Change.ADD, "-d --date -r --reference -t"),
    "mkfifo": Writer(Change.ADD, "-m"),
    **dict.fromkeys(("chmod", "chown", "chgrp", "chattr"), _OWNERSHIP),
    **dict.fromkeys(("dos2unix", "unix2dos", "ed", "ex"), Writer(Change.WRITE, "-c")),
    **dict.fromkeys(
        ("gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz"),
        Writer(Change.UNLINK, "-S", unless="-c --stdout -k --keep -l --list -t --test"),
    ),
    **dict.fromkeys(("zstd", "lz4"), Writer(Change.UNLINK, "-o", when="--rm")),
    "patch": Writer(Change.WRITE, "-p -i --input -d -o -r -F -z", unless="--dry-run"),
    **dict.fromkeys(
        ("vi", "vim", "nvim"), Writer(Change.WRITE, "-c --cmd -u -S", when="-c -e -s -S", unless="-R")
    ),
    "sd": Writer(Change.WRITE, "-f -n", skip=2, unless="-p --preview"),
    "rename": Writer(Change.UNLINK, skip=1, unless="-n --no-act --nono"),
    "yq": Writer(Change.WRITE, "-o -p -I", skip=1, when="-i --inplace"),
    **dict.fromkeys(("prettier", "gofmt", "biome"), Writer(Change.WRITE, "--config", when="-w --write")),
}
#: The flags that give an editor its script, and those that make it edit in place.
STREAM_EDITORS = {
    "sed": ("-e --expression -f --file", "-i -I --in-place"),
    "perl": ("-e -E", "-i"),
    "ruby": ("-e", "-i"),
}
#: Flags that make a build tool work in another folder, as if it had been started there.
FOLDER_FLAGS = {
    **dict.fromkeys(("make", "gmake"), "-C --directory"),
    **dict.fromkeys(("ninja", "go", "meson"), "-C"),
    **dict.fromkeys(("yarn", "bun"), "--cwd"),
    **dict.fromkeys(("gradle", "gradlew"), "-p --project-dir"),
    **dict.fromkeys(("mvn", "mvnw"), "-f --file"),
    "npm": "-C --prefix",
    "pnpm": "-C --dir",
    "uv": "--directory --project",
    "poetry": "-C --directory -P --project",
    "cargo": "-C --manifest-path --target-dir",
    "cmake": "-B --build",
    "ctest": "--test-dir",
    "just": "-d --working-directory -f --justfile",
    "composer": "-d --working-dir",
}

#: Flags that name a file, or a folder, that a program writes.
OUTPUT_FLAGS = {
    "curl": "-o --output --output-dir",
    "wget": "-O --output-document -P --directory-prefix",
    "sort": "-o --output",
    "unzip": "-d",
    "patch": "-o --output -d --directory",
    **dict.fromkeys(("gcc", "g++", "cc", "clang", "pandoc", "go", "rustc"), "-o"),
    "openssl": "-out -keyout",
}

#: These print some of the lines that they read.
FILTERS = frozenset({"head", "tail", "sort", "uniq", "grep", "egrep", "tac", "shuf", "tee"})
#: These print a number or a name that is no path.
NAMERS = frozenset({"date", "seq", "uuidgen", "whoami", "hostname", "uname", "nproc", "id", "wc", "expr"})
#: `eval "$(tool ...)"` is how these set up a shell.
SHELL_SETUPS = frozenset(
    """
    ssh-agent pyenv rbenv nodenv goenv jenv fnm direnv mise asdf brew conda mamba micromamba opam dircolors
    luarocks minikube docker-machine zoxide
    """.split()
)
#: What a variable is taken to hold when the environment does not set it.
USUAL_VALUES = {
    "TMPDIR": "/tmp",
    "SHELL": "sh",
    "CC": "cc",
    "CXX": "c++",
    "MAKE": "make",
    "PYTHON": "python",
    "PAGER": "less",
    "EDITOR": "vi",
}
