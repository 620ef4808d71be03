# Generates the messages and the service of PATH.proto, relative to the current folder, and adds them
# to TARGET.
function(linalgd_add_grpc_service target path)
  set(proto ${CMAKE_CURRENT_SOURCE_DIR}/${path}.proto)
  cmake_path(GET proto PARENT_PATH folder)
  cmake_path(GET proto STEM name)
  set(sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/${name}.grpc.pb.cc)
  add_custom_command(
    OUTPUT ${sources}
    COMMAND protobuf::protoc -I ${folder} --cpp_out . --grpc_out .
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${proto}
    DEPENDS ${proto})
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
