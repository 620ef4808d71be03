# What find_package(linalgd) reads. Defines the target linalgd::client.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl)
# Debian's Protobuf has no package file, and CMake's module does not know what newer ones link.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/linalgd-targets.cmake)
