add_library(linalgd_io
  array_file.cc byte_stream.cc cell_reader.cc matrix_market.cc npy.cc number.cc output_file.cc
  read_options.cc separator.cc table_head.cc table_reader.cc table_row.cc table_writer.cc)
target_link_libraries(linalgd_io PUBLIC linalgd_array PRIVATE FastFloat::fast_float ZLIB::ZLIB)
