# Tests spend their time in the product, so they are built for quick compiles.
# With -fPIE their libraries and programs can share one precompiled header.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1> -fPIE)

# linalgd_test(NAME SOURCES ... LIBRARIES ...): a GoogleTest binary that ctest runs as one test.
function(linalgd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main rapidcheck)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1500 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(core/cuda)
add_subdirectory(server)
add_subdirectory(client/io)
add_subdirectory(client/cli)
add_subdirectory(client/load)
add_subdirectory(conformance)
add_subdirectory(fuzz)
add_subdirectory(cases)
