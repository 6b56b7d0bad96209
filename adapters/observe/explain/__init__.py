"""The analysis behind `warmwire explain`, in memory that does not grow with the logs.

`files` reads their calls and sorts them by time, `findings` judges each, and `totals` adds them up.
"""
