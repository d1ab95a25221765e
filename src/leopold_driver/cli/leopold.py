"""The `leopold` command."""

from leopold_driver.cli.brief import brief
from leopold_driver.cli.changes import diff, undo
from leopold_driver.cli.clean import clean
from leopold_driver.cli.commit import commit
from leopold_driver.cli.demo import demo
from leopold_driver.cli.doctor import doctor
from leopold_driver.cli.drive import drive, status
from leopold_driver.cli.go import go
from leopold_driver.cli.log import log
from leopold_driver.cli.owner import accept, answer, overrule, revise, stop
from leopold_driver.cli.pr import pr
from leopold_driver.cli.rehearse import rehearse
from leopold_driver.cli.report import report
from leopold_driver.cli.skills import skills
from leopold_driver.cli.tell import tell
from leopold_driver.cli.terminal import VersionFlag, new_app, run_app, version
from leopold_driver.cli.watch import watch

app = new_app("Run Claude Code through a plan unattended, with git locked and every tick checked.")
for command in (
    demo,
    go,
    brief,
    rehearse,
    drive,
    status,
    watch,
    log,
    stop,
    answer,
    tell,
    report,
    diff,
    undo,
    overrule,
    revise,
    accept,
    commit,
    pr,
    clean,
    doctor,
    version,
):
    app.command()(command)
app.add_typer(skills, name="skills")


@app.callback()
def _options(_version: VersionFlag = False) -> None:
    pass


def main() -> None:
    run_app(app, "leopold")
