# What Weir's libraries have in common: their exports, their static twins and their install rules.
include(GNUInstallDirs)

# Hides every symbol of the given targets that is not declared with WEIR_API.
function(weir_hide_internals)
  set_target_properties(${ARGN} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
endfunction()

# Lets a library or a program call the internal functions of `weir`. A shared libweir does not export them, so they
# are copied from its static twin and hidden, together with any public function that is in the same source file. Weir
# has no global state, so a copy behaves as the original does.
function(weir_link_internals target)
  if(BUILD_SHARED_LIBS)
    target_link_libraries(${target} PRIVATE weir weir_static)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,$<TARGET_FILE_NAME:weir_static>)
  endif()
endfunction()

# Adds TARGET_static, through which internal functions can be linked. In a static build it is the library itself.
# Otherwise it is an archive of the same objects, which is never installed.
function(weir_add_static_twin target)
  if(NOT BUILD_SHARED_LIBS)
    add_library(${target}_static ALIAS ${target})
    return()
  endif()
  get_target_property(kernels ${target} SOURCES)
  list(FILTER kernels INCLUDE REGEX TARGET_OBJECTS)
  get_target_property(dependencies ${target} LINK_LIBRARIES)
  list(TRANSFORM dependencies REPLACE "^weir$" weir_static)
  add_library(${target}_static STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${target}> ${kernels})
  target_include_directories(${target}_static INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target}_static INTERFACE ${dependencies})
endfunction()

# The linker flags for one of a library's private dependencies. An installed Weir carries these in place of targets,
# so that its users need not search for the dependencies again.
function(weir_link_flags dependency result)
  if(dependency MATCHES "^PkgConfig::(.*)")
    set(flags ${${CMAKE_MATCH_1}_LDFLAGS})
  elseif(dependency STREQUAL Threads::Threads)
    set(flags -pthread)
  elseif(TARGET ${dependency})
    get_target_property(file ${dependency} LOCATION)
    get_filename_component(folder ${file} DIRECTORY)
    string(REGEX REPLACE "^.*/lib([^/.]*)\\.[^/]*$" "-l\\1" flags ${file})
    if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      list(PREPEND flags -L${folder})
    endif()
  else()
    set(flags -l${dependency})
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# Replaces a library's private dependencies with linker flags in its installed interface, and lists those in RESULT.
# Only a static library passes its private dependencies on.
function(weir_flatten_dependencies target result)
  get_target_property(dependencies ${target} INTERFACE_LINK_LIBRARIES)
  set(interface)
  set(libraries)
  foreach(dependency IN LISTS dependencies)
    if(dependency MATCHES "^\\$<LINK_ONLY:(.*)>$")
      weir_link_flags(${CMAKE_MATCH_1} flags)
      list(APPEND libraries ${flags})
      list(APPEND interface $<BUILD_INTERFACE:${dependency}>)
    elseif(dependency)
      list(APPEND interface ${dependency})
    endif()
  endforeach()

  # A C program does not link the C++ run time by itself.
  get_target_property(sources ${target} SOURCES)
  if(NOT BUILD_SHARED_LIBS AND sources MATCHES "\\.cpp")
    set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(REMOVE_ITEM runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
    list(TRANSFORM runtime PREPEND -l)
    list(APPEND libraries ${runtime})
  endif()

  foreach(flag IN LISTS libraries)
    list(APPEND interface $<INSTALL_INTERFACE:${flag}>)
  endforeach()
  set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${interface}")
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

# Installs a library with its CMake target and its pkg-config file. Further arguments are as for weir_finish_library.
function(weir_install_library target description)
  weir_flatten_dependencies(${target} libraries)
  install(TARGETS ${target} EXPORT weir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  string(REPLACE _ - module ${target})
  get_property(flags TARGET ${target} PROPERTY WEIR_PKG_CONFIG_FLAGS)
  list(APPEND libraries ${flags})
  list(JOIN libraries " " libraries)
  list(JOIN ARGN " " requires)
  set(definitions)
  if(BUILD_SHARED_LIBS)
    set(definitions -DWEIR_SHARED)
  endif()
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(RELATIVE_PATH to_data ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/weir.pc.in ${PROJECT_BINARY_DIR}/${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Versions a library, limits its exports, adds its static twin and installs it. Call it after the library's last
# target_link_libraries. Further arguments are the pkg-config modules that its headers need.
function(weir_finish_library target description)
  string(REGEX REPLACE "^weir_" "" export_name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name} INSTALL_RPATH $ORIGIN VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  weir_hide_internals(${target})
  if(BUILD_SHARED_LIBS)
    set_target_properties(${target} PROPERTIES DEFINE_SYMBOL WEIR_BUILDING_SHARED)
    target_compile_definitions(${target} INTERFACE WEIR_SHARED)
    target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                                          LINKER:--as-needed)
  endif()
  weir_add_static_twin(${target})
  if(NOT target STREQUAL weir)
    weir_link_internals(${target})
  endif()
  if(WEIR_INSTALL)
    weir_install_library(${target} "${description}" ${ARGN})
  endif()
endfunction()
