"""A stream that runs by itself: its lines, how it stops, and the page that shows it."""
