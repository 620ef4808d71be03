add_executable(linalg
  admin_commands.cc array_commands.cc checked_solve.cc connection.cc console.cc diagnosis.cc
  factorize_command.cc main.cc operands.cc residual.cc scaling.cc solve_command.cc status_command.cc)
target_link_libraries(linalg PRIVATE
  linalgd_client linalgd_io linalgd_token CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS LINALG_VERSION="${PROJECT_VERSION}"
  # It only parses arguments, and optimizing CLI11 takes longer than compiling all the rest.
  COMPILE_OPTIONS -O0)
