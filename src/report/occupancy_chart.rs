//! Occupancy against block size, registers and shared memory.
