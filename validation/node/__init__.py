"""The programs that run on nodes, with nothing but the standard library.

All keep to Python 3.5 syntax, except `scheduling` and `links`, which like the core need 3.8.
"""
