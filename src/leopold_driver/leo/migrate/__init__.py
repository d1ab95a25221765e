"""`leo migrate`: OpenClaw is read into a `Source`, pure functions plan the steps, and `apply` takes them."""
