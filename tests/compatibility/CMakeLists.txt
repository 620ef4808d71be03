# One test for each release's folder.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} v*/cpp)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  cmake_path(GET folder PARENT_PATH release)
  string(MAKE_C_IDENTIFIER compatibility_${release}_test name)
  linalgd_test(${name} SOURCES ${sources} LIBRARIES linalgd::client)
  add_dependencies(${name} linalgd)
endforeach()
