# The library that runs inside a target. It takes none of the project's flags: no sanitizer, and nothing that would tie
# it to this machine's C library. Both glibc and musl answer to the name libdl.so.2.
file(GLOB inject_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(wick-alloc MODULE ${inject_sources})
target_include_directories(wick-alloc PRIVATE src)
target_compile_definitions(wick-alloc PRIVATE _GNU_SOURCE)
set(inject_options -O2 -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${WICK_WERROR}>:-Werror>
                   -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE -fcf-protection=none -fno-plt)
set_target_properties(wick-alloc PROPERTIES
    COMPILE_OPTIONS "${inject_options}"
    LINK_OPTIONS "-nostdlib;-Wl,-z,now,-z,relro,-z,noexecstack,--no-as-needed"
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(wick-alloc PRIVATE -l:libdl.so.2)
add_dependencies(wick_core wick-alloc)
wick_embed(alloc_library ${CMAKE_BINARY_DIR}/generated/libwick-alloc.so)
