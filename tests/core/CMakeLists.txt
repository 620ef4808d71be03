linalgd_test(core_test
  SOURCES array/element_test.cc array/layout_test.cc array/op_rules_test.cc program/join_test.cc
          program/overlap_test.cc program/segments_test.cc runtime/quota_test.cc
  LIBRARIES linalgd_core linalgd_test_checks linalgd_test_support)

linalgd_test(host_memory_test
  SOURCES cpu/host_memory_test.cc
  LIBRARIES linalgd_cpu linalgd_test_files)

linalgd_test(reflectors_test
  SOURCES linalg/reflectors_test.cc
  LIBRARIES linalgd_cpu linalgd_test_checks linalgd_test_support)
