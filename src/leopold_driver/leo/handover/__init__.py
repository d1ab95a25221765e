"""What outlasts a conversation: `saving` writes to memory before it ends, and `recap` opens the next one."""
