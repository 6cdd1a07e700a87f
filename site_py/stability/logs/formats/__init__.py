"""One module for each kind of file. Each gives a `Table`, or None if the content is not its
kind.
"""
