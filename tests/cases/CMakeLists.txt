linalgd_test(cases_test SOURCES cases_test.cc LIBRARIES linalgd_test_server)
target_compile_definitions(cases_test PRIVATE CASES_FILE="${CMAKE_CURRENT_SOURCE_DIR}/cases.txt")
add_dependencies(cases_test linalgd)
