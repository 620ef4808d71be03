add_library(linalgd_io
  array_file.cc byte_stream.cc cell_reader.cc matrix_market.cc npy.cc number.cc other_formats.cc
  output_file.cc read_options.cc
  table/numeric_header.cc table/separator.cc table/table_head.cc table/table_reader.cc
  table/table_row.cc table/table_writer.cc)
target_link_libraries(linalgd_io PUBLIC linalgd_array PRIVATE FastFloat::fast_float ZLIB::ZLIB)
