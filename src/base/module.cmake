set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/scan_avx2_x86_64.c PROPERTIES COMPILE_OPTIONS -mavx2)
