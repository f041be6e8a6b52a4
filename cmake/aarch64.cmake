# Cross-builds the commands that only read profiles, against what `scripts/setup aarch64` unpacks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
get_filename_component(libraries ${CMAKE_CURRENT_LIST_DIR}/../.tools/aarch64/usr ABSOLUTE)
set(CMAKE_C_FLAGS_INIT "-isystem ${libraries}/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${libraries}/lib/aarch64-linux-gnu")
