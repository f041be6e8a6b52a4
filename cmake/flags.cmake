# Compiler and linker flags for everything that is built for this machine.
add_compile_options(-Wall -Wextra -Wshadow -Wformat-security -Wno-missing-field-initializers
                    -fstack-protector-strong -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
add_link_options(-Wl,--as-needed -Wl,-z,relro,-z,now,-z,noexecstack)

if(WICK_WERROR)
    add_compile_options(-Werror)
endif()

if(WICK_SANITIZE OR WICK_FUZZ)
    add_compile_options(-O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
else()
    # Line tables are all that profiling wick with wick needs.
    add_compile_options(-O2 -g1)
endif()

if(WICK_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
