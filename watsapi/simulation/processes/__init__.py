"""The forked processes that simulations run in."""
