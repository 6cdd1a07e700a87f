"""What turns the pages into a site. None of it ships to the browser."""
