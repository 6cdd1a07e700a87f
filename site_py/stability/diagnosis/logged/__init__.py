"""Reading a stranger's log, which has only a noisy training loss, of any size, at any interval.

So these detectors work in ratios and in units of the log's own noise, and count points, not steps.
"""
