# For scripts/save-snapshots. The runtimes are weak references, so it takes the whole library.
add_executable(save_snapshot EXCLUDE_FROM_ALL tests/tools/save_snapshot.c)
target_link_libraries(save_snapshot PRIVATE -Wl,--whole-archive wick_core -Wl,--no-whole-archive)
cmake_language(DEFER CALL add_dependencies unit-tests save_snapshot)
