"""The programs that run on nodes, with nothing but the standard library.

All keep to Python 3.5 syntax, except a scheduler's: `orders`, `scheduling`, `connections` and
`smoke_run` need 3.7.
"""
