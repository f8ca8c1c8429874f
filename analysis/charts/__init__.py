"""One way to plot and one to tabulate any setting, and the files that they write."""
