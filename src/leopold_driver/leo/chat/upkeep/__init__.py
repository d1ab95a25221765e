"""What goes on beside the conversations: sending, the tick, and telling the owner of faults."""
