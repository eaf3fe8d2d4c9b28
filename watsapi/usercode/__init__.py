"""Running users' policies and kernels. This is pushed to nodes, and keeps to Python 3.5 syntax."""
