# Test matrices and accuracy ratios, on host arrays.
add_library(linalgd_test_support host_arrays.cc matrix.cc ratios.cc spectra.cc test_matrices.cc)
target_link_libraries(linalgd_test_support PUBLIC linalgd_array PRIVATE PkgConfig::OpenBLAS)
target_compile_options(linalgd_test_support PRIVATE -O2)

# GoogleTest assertions and RapidCheck generators.
add_library(linalgd_test_checks generators.cc matchers.cc)
target_link_libraries(linalgd_test_checks PUBLIC linalgd_array GTest::gtest rapidcheck)

linalgd_test(ratios_test SOURCES ratios_test.cc LIBRARIES linalgd_test_support)

# The fixture of tests that need a server process.
add_library(linalgd_test_server server_fixture.cc)
target_link_libraries(linalgd_test_server PUBLIC
  linalgd_client linalgd_test_checks linalgd_test_support)
