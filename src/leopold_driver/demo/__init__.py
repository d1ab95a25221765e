"""The scripted story behind `leopold demo`. Only the model is scripted: the rest really happens."""

from leopold_driver.demo.evidence import Finding, examine
from leopold_driver.demo.stage import Stage, staged

__all__ = ["Finding", "Stage", "examine", "staged"]
