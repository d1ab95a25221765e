"""From the messages that arrive to the request that the assistant is given."""
