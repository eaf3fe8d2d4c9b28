"""The programs that run on nodes, with nothing but the standard library.

What a worker runs keeps to Python 3.5. `carrying`, `connections`, `orders`, `policies`,
`scheduling`, `smoke_run` and the modules in `fog` need 3.7.
"""
