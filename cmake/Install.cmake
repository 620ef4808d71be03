# What `cmake --install` puts where, in two components: `server` has the programs, and `client` the
# C++ library that find_package(linalgd) finds.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(programs linalgd linalg)
if(TARGET linalg-load)
  list(APPEND programs linalg-load)
endif()
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  # The loader seldom knows the folder of CUDA's libraries.
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS linalgd linalg COMPONENT server)
if(TARGET linalg-load)
  # The container image does not build it.
  install(TARGETS linalg-load COMPONENT server OPTIONAL)
endif()
install(FILES deploy/systemd/linalgd.service DESTINATION lib/systemd/system COMPONENT server)

# A folder of our own on the include path, since the public headers bring core/array/ with them.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/linalgd)
install(DIRECTORY client/include/linalgd DESTINATION ${headers} COMPONENT client)
install(DIRECTORY core/array DESTINATION ${headers}/core COMPONENT client
        FILES_MATCHING PATTERN *.h)
install(DIRECTORY proto/linalgd DESTINATION ${CMAKE_INSTALL_DATADIR}/linalgd/proto COMPONENT client)

# The client is a static library, so those that it links must come along.
set(libraries linalgd_client)
foreach(part array messages rpc)
  set_target_properties(linalgd_${part} PROPERTIES EXPORT_NAME internal_${part})
  list(APPEND libraries linalgd_${part})
endforeach()
set_target_properties(linalgd_client PROPERTIES EXPORT_NAME client)
target_compile_features(linalgd_client INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
install(TARGETS ${libraries} EXPORT linalgd COMPONENT client INCLUDES DESTINATION ${headers})

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/linalgd)
write_basic_package_version_file(linalgd-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT linalgd NAMESPACE linalgd:: FILE linalgd-targets.cmake DESTINATION ${package}
        COMPONENT client)
install(FILES cmake/linalgd-config.cmake ${PROJECT_BINARY_DIR}/linalgd-config-version.cmake
        DESTINATION ${package} COMPONENT client)
