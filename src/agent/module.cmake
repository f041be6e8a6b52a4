# For bench/bench_ring.py.
add_executable(fill_ring EXCLUDE_FROM_ALL bench/programs/fill_ring.c)
target_link_libraries(fill_ring PRIVATE wick_core)
