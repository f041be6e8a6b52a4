# What `make install` and `make package` lay out. wick writes its own man pages and completions.
install(TARGETS wick DESTINATION bin)
install(FILES LICENSE DESTINATION share/doc/wick RENAME copyright)
install(FILES README.md DESTINATION share/doc/wick)
install(DIRECTORY docs DESTINATION share/doc/wick)

if(NOT CMAKE_CROSSCOMPILING)
    install(CODE "execute_process(COMMAND ${CMAKE_SOURCE_DIR}/packaging/write-help $<TARGET_FILE:wick> ${CMAKE_BINARY_DIR}/share
                                  COMMAND_ERROR_IS_FATAL ANY)")
    install(DIRECTORY ${CMAKE_BINARY_DIR}/share DESTINATION .)
endif()
if(WICK_RECORDER)
    install(DIRECTORY packaging/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN "*.service")
endif()

set(CPACK_GENERATOR "DEB;TGZ")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The wick authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling profiler and flame graph tool")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "wick samples native, Go, CPython, Node.js and Java processes with kernel, native
and managed frames in one stack, and reads other profilers' files.")
set(CPACK_PACKAGE_FILE_NAME wick-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded on first use.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4 | libcurl4t64, libmicrohttpd12 | libmicrohttpd12t64, libdebuginfod1 | libdebuginfod1t64")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf, graphviz")
include(CPack)
