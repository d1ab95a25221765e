"""The base of an `OwnTool`'s input. It has a module to itself, since pydantic is slow to import."""

from pydantic import BaseModel, ConfigDict


# A misspelt field is refused, and not dropped. A docstring here would be shown to the model.
class ToolInput(BaseModel):
    model_config = ConfigDict(extra="forbid")
