"""Conversations with Claude Code. The SDK is imported here alone, and only when a session opens."""
