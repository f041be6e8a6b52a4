wick_embed(v8_allocations ${CMAKE_CURRENT_LIST_DIR}/allocations.cjs)
