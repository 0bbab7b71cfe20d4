# Everything that is installed beside the libraries, and the Debian package of it all.
include(CMakePackageConfigHelpers)

set(SHADER_DIR ${CMAKE_INSTALL_DATADIR}/weir/shaders)
set(PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
install(DIRECTORY include/weir TYPE INCLUDE)
install(DIRECTORY shaders/ DESTINATION ${SHADER_DIR})
install(FILES LICENSE TYPE DOC RENAME copyright)

configure_package_config_file(cmake/weirConfig.cmake.in weirConfig.cmake INSTALL_DESTINATION ${PACKAGE_DIR}
                              PATH_VARS SHADER_DIR)
# A program that asks for an earlier minor version still compiles, though the ABI may have changed.
write_basic_package_version_file(weirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT weir NAMESPACE weir:: FILE weirTargets.cmake DESTINATION ${PACKAGE_DIR})
install(FILES ${PROJECT_BINARY_DIR}/weirConfig.cmake ${PROJECT_BINARY_DIR}/weirConfigVersion.cmake cmake/Shaders.cmake
        DESTINATION ${PACKAGE_DIR})

if(WEIR_PROGRAMS)
  # The program finds its modules and libraries from where it is, so an installed tree can be moved.
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(weir_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}/weir;$ORIGIN/${to_libraries}")
  install(TARGETS weir_cli)
  get_directory_property(targets DIRECTORY cli BUILDSYSTEM_TARGETS)
  set(modules)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL MODULE_LIBRARY)
      set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
      install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir)
      list(APPEND modules ${target})
    endif()
  endforeach()

  if(NOT CMAKE_CROSSCOMPILING AND NOT WEIR_SANITIZE)
    set(page ${PROJECT_BINARY_DIR}/weir.1)
    add_custom_command(OUTPUT ${page} DEPENDS weir_cli ${modules} cmake/Manual.cmake VERBATIM
      COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:weir_cli> -DOUTPUT=${page} -P ${PROJECT_SOURCE_DIR}/cmake/Manual.cmake)
    add_custom_target(weir_manual ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Weir authors")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "streams 3D assets that are larger than memory")
  set(CPACK_PACKAGE_DESCRIPTION "The weir program, and Weir's libraries, headers and shaders.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan1) # it is opened while running
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd, fonts-open-sans")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libvulkan-dev, glslang-tools")
  include(CPack)
endif()
