# Compiles the BPF programs and embeds them.
find_program(BPF_CLANG NAMES clang REQUIRED)
find_program(BPF_STRIP NAMES llvm-strip llvm-strip-14 llvm-strip-15 llvm-strip-16 llvm-strip-18 llvm-strip-19)
set(bpf_sources ${CMAKE_CURRENT_LIST_DIR}/kernel)

function(wick_bpf_object name source)
    set(object ${CMAKE_BINARY_DIR}/generated/${name}.o)
    if(BPF_STRIP)
        set(strip COMMAND ${BPF_STRIP} --strip-debug ${object})
    endif()
    add_custom_command(
        OUTPUT ${object} DEPENDS ${bpf_sources}/${source} DEPFILE ${object}.d
        COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -std=gnu11 -ffreestanding -fno-stack-protector
                -Wall -Wextra $<$<BOOL:${WICK_WERROR}>:-Werror> -D__x86_64__ ${ARGN}
                -I${CMAKE_SOURCE_DIR}/src -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -ffile-prefix-map=${CMAKE_SOURCE_DIR}/= -MD -MF ${object}.d -c ${bpf_sources}/${source} -o ${object}
        ${strip}
        COMMAND_EXPAND_LISTS)
    wick_embed(${name} ${object})
endfunction()

wick_bpf_object(bpf_hooks hooks.bpf.c)
wick_bpf_object(bpf_walker_native walker.bpf.c -DWALK_ONLY_RUNTIME)
wick_bpf_object(bpf_walker_python walker.bpf.c -DWALK_ONLY_RUNTIME -DWALK_WITH_PYTHON)
wick_bpf_object(bpf_walker_v8 walker.bpf.c -DWALK_ONLY_RUNTIME -DWALK_WITH_V8)
wick_bpf_object(bpf_walker_hotspot walker.bpf.c -DWALK_ONLY_RUNTIME -DWALK_WITH_HOTSPOT)

target_link_libraries(wick_core PUBLIC bpf)
