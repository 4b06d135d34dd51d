# The kernel is reached from Cython alone.
