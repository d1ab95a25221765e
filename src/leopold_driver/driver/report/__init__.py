"""The morning's report: one value derived from the journal, shown as Markdown or as a page."""

from leopold_driver.driver.report.derive import read_report
from leopold_driver.driver.report.file import current_report, write_report
from leopold_driver.driver.report.markdown import Command, as_markdown, blocks
from leopold_driver.driver.report.values import Report

__all__ = ["Command", "Report", "as_markdown", "blocks", "current_report", "read_report", "write_report"]
