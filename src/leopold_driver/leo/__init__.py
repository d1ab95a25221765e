"""Leo: a personal assistant, on a schedule and in Telegram."""
