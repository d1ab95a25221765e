"""Speech to text on this machine, by Whisper or by the owner's own command."""
