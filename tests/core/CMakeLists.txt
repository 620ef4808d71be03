linalgd_test(core_test
  SOURCES element_test.cc layout_test.cc op_rules_test.cc quota_test.cc
  LIBRARIES linalgd_core linalgd_test_checks linalgd_test_support)
