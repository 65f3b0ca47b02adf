"""Front ends, and the HDF5 file that caches their frames."""
