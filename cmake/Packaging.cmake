# `cpack` in a build folder makes two Debian packages: the programs, as linalgd or with CUDA as
# linalgd-cuda, and liblinalgd-dev.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The linalgd project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Dense linear algebra on a shared GPU")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_SERVER_PACKAGE_SECTION math)
set(CPACK_DEBIAN_SERVER_PACKAGE_SHLIBDEPS ON)
if(LINALGD_HAS_CUDA)
  set(CPACK_DEBIAN_SERVER_PACKAGE_NAME linalgd-cuda)
  set(CPACK_DEBIAN_SERVER_DESCRIPTION
      "The linalgd server and its commands. Needs the libraries of CUDA ${CUDAToolkit_VERSION_MAJOR}.")
  foreach(relation CONFLICTS PROVIDES REPLACES)
    set(CPACK_DEBIAN_SERVER_PACKAGE_${relation} linalgd)
  endforeach()
  # NVIDIA's names. Only recommended, since its installer puts the same files there without dpkg.
  set(cuda ${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
  set(CPACK_DEBIAN_SERVER_PACKAGE_RECOMMENDS
      "cuda-nvrtc-${cuda}, libcublas-${cuda}, libcusolver-${cuda}, libcusparse-${cuda}, libnvjitlink-${cuda}")
  if(NOT LINALGD_ALL_GPUS)
    # cpack runs this file.
    set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackWarning.cmake)
    file(CONFIGURE OUTPUT ${CPACK_PROJECT_CONFIG_FILE} CONTENT [[
message(WARNING "This package has code only for the CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}. "
                "For one that suits every GPU, build after `cmake --preset packages`.")
]])
  endif()
else()
  set(CPACK_DEBIAN_SERVER_PACKAGE_NAME linalgd)
  set(CPACK_DEBIAN_SERVER_DESCRIPTION "The linalgd server and its commands, for the CPU alone.")
endif()

set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME liblinalgd-dev)
set(CPACK_DEBIAN_CLIENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The C++ client library, its CMake package and the .proto files.")
# gRPC's CMake package fails to load without its code generators.
set(CPACK_DEBIAN_CLIENT_PACKAGE_DEPENDS
    "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")

include(CPack)
