"""The programs that run on nodes, with nothing but the standard library.

All keep to Python 3.5 syntax, except `scheduling`, `links` and `smoke_run`, which need 3.8.
"""
