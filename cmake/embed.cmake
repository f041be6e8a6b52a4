# wick_embed(NAME FILE) puts a file into the program; C code reaches it with EMBEDDED_FILE(NAME) of base/embedded.h.
# FILE is an absolute path, and may be the output of a custom command.
function(wick_embed name file)
    set(source ${CMAKE_BINARY_DIR}/generated/embedded_${name}.s)
    file(CONFIGURE OUTPUT ${source} CONTENT "
    .section .rodata
    .balign 16
    .globl embedded_${name}_start, embedded_${name}_end
embedded_${name}_start:
    .incbin \"${file}\"
embedded_${name}_end:
    .byte 0
    .section .note.GNU-stack, \"\", %progbits
")
    add_custom_command(OUTPUT ${source}.o DEPENDS ${source} ${file}
                       COMMAND ${CMAKE_C_COMPILER} $<$<BOOL:${CMAKE_C_COMPILER_TARGET}>:--target=${CMAKE_C_COMPILER_TARGET}>
                               -c ${source} -o ${source}.o
                       COMMAND_EXPAND_LISTS)
    target_sources(wick_core PRIVATE ${source}.o)
endfunction()
