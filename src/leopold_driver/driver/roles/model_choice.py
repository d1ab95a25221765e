"""Which model makes an attempt, where that is not the run's own."""

from dataclasses import dataclass

from leopold_driver.brief import Guardrails, Item


@dataclass(frozen=True)
class ModelChoice:
    model: str
    # Where the owner named it.
    setting: str


def choose_model(item: Item, guardrails: Guardrails, failed_attempts: int) -> ModelChoice | None:
    is_last_retry = 0 < failed_attempts == guardrails.max_attempts - 1
    usual = item.model or guardrails.model
    if is_last_retry and guardrails.retry_model and guardrails.retry_model != usual:
        return ModelChoice(guardrails.retry_model, "retry_model")
    if item.model:
        return ModelChoice(item.model, "the item's @model")
    return None
