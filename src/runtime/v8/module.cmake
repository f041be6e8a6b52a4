wick_embed(v8_allocations ${CMAKE_CURRENT_LIST_DIR}/allocations.cjs)
wick_embed(v8_hide_options ${CMAKE_CURRENT_LIST_DIR}/hide_options.cjs)
