"""Child processes that cannot outlive their purpose. Importing this loads neither anyio nor psutil."""

from leopold_driver.processes.command import CommandResult, run_command
from leopold_driver.processes.confinement import Confinement

__all__ = ["CommandResult", "Confinement", "run_command"]
