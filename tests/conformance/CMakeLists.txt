file(GLOB sources CONFIGURE_DEPENDS *.cc)
linalgd_test(conformance_test
  SOURCES ${sources}
  LIBRARIES linalgd_io linalgd_test_server PkgConfig::OpenBLAS
  SHARDS 4
  SEPARATE large Large*)
add_dependencies(conformance_test linalgd)
