set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(name types ops unary service)
  list(APPEND protos ${CMAKE_CURRENT_SOURCE_DIR}/linalgd/v1/${name}.proto)
  list(APPEND messages ${generated}/linalgd/v1/${name}.pb.cc)
endforeach()
set(service ${generated}/linalgd/v1/service.grpc.pb.cc)

add_custom_command(
  OUTPUT ${messages} ${service}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out ${generated} ${protos}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --grpc_out ${generated}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          ${CMAKE_CURRENT_SOURCE_DIR}/linalgd/v1/service.proto
  DEPENDS ${protos})

add_library(linalgd_token token.cc)
target_link_libraries(linalgd_token PUBLIC linalgd_array PRIVATE OpenSSL::Crypto)

# The messages, and their conversion to and from our own types. Knows nothing of gRPC.
add_library(linalgd_messages ${messages} convert.cc)
target_include_directories(linalgd_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(linalgd_messages PUBLIC linalgd_array protobuf::libprotobuf absl::cord)

add_library(linalgd_rpc ${service} chunks.cc)
target_link_libraries(linalgd_rpc PUBLIC linalgd_messages gRPC::grpc++)
# Per method the generator also instantiates the asynchronous APIs, which nothing here calls.
set_source_files_properties(${service} PROPERTIES COMPILE_OPTIONS -O1)
