add_executable(linalg
  admin_commands.cc array_commands.cc connection.cc console.cc diagnosis.cc factorize_command.cc
  interruption.cc main.cc operands.cc published_command.cc solve_command.cc status_command.cc
  solve/accuracy.cc solve/checked_solve.cc solve/embedding.cc solve/published.cc solve/residual.cc
  solve/scaled_matrix.cc solve/scaling.cc)
target_link_libraries(linalg PRIVATE
  linalgd_client linalgd_io linalgd_token absl::time CLI11::CLI11 nlohmann_json::nlohmann_json
  Threads::Threads)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS LINALG_VERSION="${PROJECT_VERSION}"
  # It only parses arguments, and optimizing CLI11 takes longer than compiling all the rest.
  COMPILE_OPTIONS -O0)
