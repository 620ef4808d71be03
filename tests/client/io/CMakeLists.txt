add_library(linalgd_test_files test_files.cc)
target_link_libraries(linalgd_test_files PUBLIC linalgd_array)

linalgd_test(io_test
  SOURCES array_file_test.cc matrix_market_test.cc npy_test.cc table_test.cc
  LIBRARIES linalgd_io linalgd_test_checks linalgd_test_files linalgd_test_support ZLIB::ZLIB)
