target_link_libraries(wick_core PUBLIC dw elf iberty lzma Zydis)
