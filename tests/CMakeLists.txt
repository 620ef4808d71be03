# Tests spend their time in the product, so they are built for quick compiles.
# With -fPIE their libraries and programs can share one precompiled header.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1> -fPIE)

# One entry of ctest: the cases of `program` that `filter` selects. It is Skipped if all of them are.
function(linalgd_test_entry name program filter)
  add_test(NAME ${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/run_gtest $<TARGET_FILE:${program}> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 1500 SKIP_RETURN_CODE 77 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# linalgd_test(NAME SOURCES ... LIBRARIES ... [SHARDS N] [SEPARATE LABEL FILTER])
#
# A GoogleTest program that ctest runs as the entry NAME.
#   SHARDS    splits a long one into NAME.1 to NAME.N, which start first and run side by side.
#   SEPARATE  moves the cases that FILTER selects to the entry NAME.LABEL. Use it to keep cases that
#             need a GPU apart from those that do not, so that ctest shows them as skipped.
function(linalgd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SHARDS "SOURCES;LIBRARIES;SEPARATE")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main rapidcheck)

  set(rest *)
  if(arg_SEPARATE)
    list(POP_FRONT arg_SEPARATE label filter)
    linalgd_test_entry(${name}.${label} ${name} ${filter})
    set(rest -${filter})
  endif()
  if(NOT arg_SHARDS)
    linalgd_test_entry(${name} ${name} ${rest})
    return()
  endif()
  foreach(shard RANGE 1 ${arg_SHARDS})
    linalgd_test_entry(${name}.${shard} ${name} ${rest})
    math(EXPR index "${shard} - 1")
    set_property(TEST ${name}.${shard} APPEND PROPERTY
      ENVIRONMENT GTEST_TOTAL_SHARDS=${arg_SHARDS} GTEST_SHARD_INDEX=${index})
    set_property(TEST ${name}.${shard} PROPERTY COST 1)
  endforeach()
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(core/cuda)
add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(server/objects)
add_subdirectory(client/library)
add_subdirectory(client/io)
add_subdirectory(client/cli)
add_subdirectory(client/load)
add_subdirectory(compatibility)
add_subdirectory(conformance)
add_subdirectory(fuzz)
add_subdirectory(cases)

# scripts/deploy-check builds this against the installed package. Here it only tells the linter how.
add_library(deploy_consumer OBJECT EXCLUDE_FROM_ALL deploy/consumer/main.cc)
target_link_libraries(deploy_consumer PRIVATE linalgd_client)
