"""The slash commands. `menu` lists them and carries them out."""
