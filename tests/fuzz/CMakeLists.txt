# libFuzzer targets, which scripts/fuzz runs. Other builds only tell the linter how to compile them.
function(linalgd_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(LINALGD_SANITIZE STREQUAL "address")
    add_executable(fuzz_${name} ${arg_SOURCES})
    target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES})
endfunction()

foreach(format npy matrix_market table gzip)
  linalgd_fuzzer(${format} SOURCES file_fuzzer.cc LIBRARIES linalgd_io ZLIB::ZLIB)
  target_compile_definitions(fuzz_${format} PRIVATE LINALGD_FUZZED_FORMAT="${format}")
endforeach()
linalgd_fuzzer(ops
  SOURCES message_maker.cc ops_fuzzer.cc LIBRARIES linalgd_faulty_device linalgd_server_session)
