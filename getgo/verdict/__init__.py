"""Whether a run is good: its census, the baseline of the last good run, and the checks of pages and rows."""
