"""Task generators, trace readers, and the kernels that real nodes run."""
