# What linalg-load needs too.
add_library(linalgd_cli_shared connection.cc console.cc interruption.cc)
target_link_libraries(linalgd_cli_shared PUBLIC linalgd_client linalgd_io Threads::Threads)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
get_target_property(shared linalgd_cli_shared SOURCES)
list(REMOVE_ITEM sources ${shared})
add_executable(linalg ${sources})
target_link_libraries(linalg PRIVATE
  linalgd_cli_shared linalgd_token absl::time CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS LINALG_VERSION="${PROJECT_VERSION}"
  # It only parses arguments, and optimizing CLI11 takes longer than compiling all the rest.
  COMPILE_OPTIONS -O0)
