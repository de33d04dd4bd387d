//! Finds the source lines that waste GPU memory bandwidth, conflict in shared memory or burn time.
