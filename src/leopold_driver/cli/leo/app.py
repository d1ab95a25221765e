"""Every command of `leo`."""

from leopold_driver.cli.leo import chat, cron, migrate, run, setup, task
from leopold_driver.cli.leo.options import remember
from leopold_driver.cli.terminal import new_app, version

app = new_app("Leo, a personal assistant on a schedule and in Telegram.")
app.callback(help=app.info.help)(remember)
for group in (setup, run, task, cron, chat, migrate):
    group.register(app)
app.command()(version)
