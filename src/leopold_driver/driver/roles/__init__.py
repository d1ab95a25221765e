"""The worker, the judge and the reviewer, and the conversation that they stand on."""
