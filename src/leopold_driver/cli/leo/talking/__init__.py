"""The assistant in a terminal. `asking` is `leo ask`, `dialogue` is `leo talk`, and both use `place`."""
