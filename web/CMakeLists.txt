# The browser's viewer, which is a project of its own as it is cross-compiled, with ../cmake/wasm.cmake. It leaves the
# viewer's files in WEIR_WEB_DIST.
cmake_minimum_required(VERSION 3.22)
project(weir_web LANGUAGES C CXX)
get_filename_component(root ${PROJECT_SOURCE_DIR} DIRECTORY)
file(READ package.json package)
string(JSON version GET ${package} version)

set(WEIR_WEB_SOURCES ${PROJECT_BINARY_DIR}/sources CACHE PATH "Holds the sources of zstd and meshoptimizer, in folders of those names")
if(NOT EXISTS ${WEIR_WEB_SOURCES}/meshoptimizer)
  execute_process(COMMAND ${root}/scripts/web-sources ${WEIR_WEB_SOURCES} COMMAND_ERROR_IS_FATAL ANY)
endif()
set(zstd ${WEIR_WEB_SOURCES}/zstd/lib)
set(meshoptimizer ${WEIR_WEB_SOURCES}/meshoptimizer/src)

# These are only headers. They are linked to one by one, as the host's C library lies beside them.
set(headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${headers})
foreach(name xxhash.h stb GLES3 KHR)
  find_file(path ${name} PATHS /usr/include /usr/local/include NO_CACHE REQUIRED)
  file(CREATE_LINK ${path} ${headers}/${name} SYMBOLIC)
  unset(path)
endforeach()

include(${root}/cmake/Options.cmake)
include(${root}/cmake/Sources.cmake)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-Oz -flto -msimd128 -mbulk-memory -mnontrapping-fptoint -msign-ext -Wno-unused-command-line-argument)
add_compile_definitions(NDEBUG)
include_directories(${root} ${root}/include ${root}/src)
include_directories(SYSTEM ${headers} ${zstd} ${meshoptimizer} ${PROJECT_BINARY_DIR})

file(GLOB zstd_sources ${zstd}/common/*.c ${zstd}/decompress/*.c)
add_library(libraries OBJECT ${zstd_sources} ${meshoptimizer}/indexcodec.cpp ${meshoptimizer}/vertexcodec.cpp)
target_compile_options(libraries PRIVATE -w $<$<COMPILE_LANGUAGE:CXX>:-O2 -fno-exceptions>)
target_compile_definitions(libraries PRIVATE HUF_FORCE_DECOMPRESS_X1 ZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT ZSTD_NO_INLINE
                                             ZSTD_STRIP_ERROR_STRINGS)

set(folders base codec cut geometry gl http occlusion overlay pack page paint query residency shading shadow stream texture)
list(TRANSFORM folders PREPEND ${root}/src/)
weir_gather_sources(${folders} ${root}/viewer)
list(FILTER SOURCES EXCLUDE REGEX "/posix/|/libjpeg\\.c")
file(GLOB runtime CONFIGURE_DEPENDS runtime/*.c)
set(shared ${runtime} ${SOURCES} ${KERNELS} ${root}/src/base/wasm/thread.c)
set(further ${shared})
list(FILTER further INCLUDE REGEX "/(bc[47]_(encode|endpoint_fit|mode_select)|runtime/jpeg)\\.c")
list(FILTER shared EXCLUDE REGEX "/(bc[1467]h?_(encode|endpoint_fit|mode_select)|runtime/(jpeg|omitted))\\.c")
add_compile_definitions(WEIR_ISA=baseline WEIR_VERSION="${version}" XXH_INLINE_ALL)
# The rest is built for size.
set(hot ${KERNELS} ${SOURCES})
list(FILTER hot INCLUDE REGEX "compact_decode|bc7_(encode|endpoint|mode)|bc4_encode|hash\\.c|geometry/bounds")
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS -O2)
# The compiler itself emits calls to these, also while it links.
set_source_files_properties(runtime/math.c PROPERTIES COMPILE_OPTIONS -fno-lto)
add_library(shared OBJECT ${shared})

set(WEIR_WEB_DIST ${PROJECT_BINARY_DIR}/dist CACHE PATH "Receives the viewer's files")
set(dist ${WEIR_WEB_DIST})
file(MAKE_DIRECTORY ${dist})
find_program(WASM_OPT wasm-opt REQUIRED)
find_program(ZOPFLI zopfli REQUIRED)
find_program(ESBUILD esbuild REQUIRED)

# weir-NAME.bin is gzipped WebAssembly. Its lowest addresses are the far end of the stack, and so are unused.
function(add_runtime name)
  add_executable(${name} runtime/omitted.c ${ARGN} $<TARGET_OBJECTS:shared> $<TARGET_OBJECTS:libraries>)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm LINKER_LANGUAGE C)
  target_link_options(${name} PRIVATE -flto -mexec-model=reactor
                      LINKER:--import-undefined,--stack-first,-z,stack-size=1048576)
  add_custom_command(OUTPUT ${dist}/weir-${name}.bin DEPENDS ${name} VERBATIM
    COMMAND ${WASM_OPT} -Os --low-memory-unused --zero-filled-memory --strip-debug --strip-producers
            $<TARGET_FILE:${name}> -o ${name}.small
    COMMAND ${ZOPFLI} -c ${name}.small > ${dist}/weir-${name}.bin)
endfunction()
add_runtime(compact)
add_runtime(full ${further})
target_compile_definitions(full PRIVATE WEB_ALL_CODECS)

file(GLOB scripts CONFIGURE_DEPENDS src/*)
set(bundle ${ESBUILD} --bundle --minify --target=es2022 --charset=utf8 --log-level=warning)
add_custom_command(OUTPUT ${dist}/weir-viewer.js DEPENDS ${scripts} VERBATIM
  COMMAND ${bundle} ${PROJECT_SOURCE_DIR}/src/worker.ts --outfile=worker.txt
  COMMAND ${bundle} ${PROJECT_SOURCE_DIR}/src/weir-viewer.ts --format=esm --loader:.css=text --loader:.html=text
          --alias:bundled-worker=./worker.txt --outfile=${dist}/weir-viewer.js)
add_custom_target(package ALL DEPENDS ${dist}/weir-compact.bin ${dist}/weir-full.bin ${dist}/weir-viewer.js)

configure_file(package.json ${dist} COPYONLY)
configure_file(index.html ${dist} COPYONLY)
# These licences ask to go along with the code. stb is in the public domain.
file(READ ${root}/LICENSE weir_licence)
file(READ ${zstd}/../LICENSE zstd_licence)
file(READ ${meshoptimizer}/../LICENSE.md meshoptimizer_licence)
file(READ ${headers}/xxhash.h xxhash_licence LIMIT 4096)
string(REGEX REPLACE "\\*/.*" "*/" xxhash_licence "${xxhash_licence}")
file(WRITE ${dist}/NOTICES.txt "Weir\n\n${weir_licence}\nZstandard\n\n${zstd_licence}\n"
                               "meshoptimizer\n\n${meshoptimizer_licence}\nxxHash\n\n${xxhash_licence}\n")
