"""The lab apart from its figure: its state, commands, challenges and saved experiments."""
