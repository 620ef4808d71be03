linalgd_test(conformance_test
  SOURCES
    accuracy_test.cc elementwise_test.cc factor_checks.cc failed_factorization_test.cc
    fold_test.cc function_model.cc functions_test.cc host_view_test.cc index_test.cc large_test.cc
    logdet_rcond_test.cc main.cc model.cc random_test.cc real_matrices_test.cc reduce_test.cc
    refusal_test.cc sharing_test.cc solve_test.cc sort_test.cc
    spectral_test.cc transfer_test.cc view_properties_test.cc
  LIBRARIES linalgd_io linalgd_test_server PkgConfig::OpenBLAS
  SHARDS 4
  SEPARATE large Large*)
add_dependencies(conformance_test linalgd)
