cmake_minimum_required(VERSION 3.20)
project(wick VERSION 0.1.0 LANGUAGES C ASM)

option(WICK_WERROR "Treat compiler warnings as errors" OFF)
option(WICK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WICK_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    option(WICK_RECORDER "Build the commands that record and serve, beside those that read" ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(cmake/flags.cmake)
include(cmake/embed.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR} src/*.c)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR} src/module.cmake)
# BPF programs and what runs inside a target are built by their own module.cmake.
list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$|^src/inject/|^src/cli/main\\.c$")
if(NOT WICK_RECORDER)
    set(recorder_parts "^src/(walk|object|runtime|target|engine|record|inject|agent|net|cli/live|store)/")
    list(FILTER sources EXCLUDE REGEX ${recorder_parts})
    list(FILTER modules EXCLUDE REGEX ${recorder_parts})
    list(APPEND sources src/store/ring.c src/store/ring_files.c)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(FILTER sources EXCLUDE REGEX "_x86_64\\.c$")
endif()

add_library(wick_core STATIC ${sources})
target_include_directories(wick_core PUBLIC src ${CMAKE_BINARY_DIR}/generated)
target_compile_definitions(wick_core PUBLIC _GNU_SOURCE WICK_VERSION="${PROJECT_VERSION}"
                                            WICK_RECORDER=$<BOOL:${WICK_RECORDER}>)
target_link_libraries(wick_core PUBLIC zstd z pcre2-8 m pthread dl)

add_executable(wick src/cli/main.c)
target_link_libraries(wick PRIVATE wick_core)

foreach(module ${modules})
    include(${module})
endforeach()

include(cmake/tests.cmake)
include(cmake/install.cmake)

add_executable(demo EXCLUDE_FROM_ALL examples/demo/demo.c)
target_compile_options(demo PRIVATE -fno-optimize-sibling-calls)
