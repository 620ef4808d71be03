# Generates the messages and the service of NAME.proto in the current folder, and adds them to
# TARGET.
function(linalgd_add_grpc_service target name)
  set(proto ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto)
  set(sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/${name}.grpc.pb.cc)
  add_custom_command(
    OUTPUT ${sources}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out . --grpc_out .
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${proto}
    DEPENDS ${proto})
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
