"""Numbers, names and tables as they are shown, alike in a terminal, a plot and a report."""
