# For bench/bench_fleet.py.
add_executable(simulate_fleet EXCLUDE_FROM_ALL bench/programs/simulate_fleet.c)
target_link_libraries(simulate_fleet PRIVATE wick_core)
