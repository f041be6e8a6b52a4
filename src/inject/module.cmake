# The library that runs inside a target. It takes none of the project's flags: no sanitizer, and nothing that would tie
# it to this machine's C library. Both glibc and musl answer to the name libdl.so.2.
file(GLOB inject_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
set(inject_options -O2 -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${WICK_WERROR}>:-Werror>
                   -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE -fcf-protection=none -fno-plt)

function(wick_injected_library kind follows_frees)
    add_library(wick-${kind} MODULE ${inject_sources})
    target_include_directories(wick-${kind} PRIVATE src)
    target_compile_definitions(wick-${kind} PRIVATE _GNU_SOURCE FOLLOWS_FREES=${follows_frees})
    set_target_properties(wick-${kind} PROPERTIES
        COMPILE_OPTIONS "${inject_options}"
        LINK_OPTIONS "-nostdlib;-Wl,-z,now,-z,relro,-z,noexecstack,--no-as-needed"
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/generated)
    target_link_libraries(wick-${kind} PRIVATE -l:libdl.so.2)
    add_dependencies(wick_core wick-${kind})
    wick_embed(${kind}_library ${CMAKE_BINARY_DIR}/generated/libwick-${kind}.so)
endfunction()

# Standing in front of free() is about a third of the cost, so `alloc` alone gets a library that does not.
wick_injected_library(heap 1)
wick_injected_library(alloc 0)
