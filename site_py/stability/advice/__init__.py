"""What to tell someone about their log: one report, for the page, the terminal and Markdown."""
