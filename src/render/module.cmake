# Bundles the viewer. esbuild only strips the types, so building needs no npm; `npm run lint` in web/ checks them.
find_program(ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/web/src/*)
set(viewer ${CMAKE_BINARY_DIR}/generated/viewer)
add_custom_command(OUTPUT ${viewer}/main.js ${viewer}/style.css DEPENDS ${viewer_sources}
                   WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/web
                   COMMAND ${ESBUILD} src/main.ts src/style.css --bundle --minify --target=es2022 --log-level=warning
                           --outdir=${viewer})
wick_embed(viewer_js ${viewer}/main.js)
wick_embed(viewer_css ${viewer}/style.css)

add_custom_command(OUTPUT ${viewer}/svg.js DEPENDS ${CMAKE_SOURCE_DIR}/web/src/svg.ts
                   WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/web
                   COMMAND ${ESBUILD} src/svg.ts --bundle --minify --target=es2020 --log-level=warning --outfile=${viewer}/svg.js)
wick_embed(svg_js ${viewer}/svg.js)
