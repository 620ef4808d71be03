# Half of a typical compile goes into parsing other projects' headers, so those are precompiled.
# None of our own is, so that no edit makes a precompiled header stale.
#
# A precompiled header serves only the options that it was built with. Targets are therefore grouped
# by their options and by the libraries that they see, and each group shares one. A target needs to
# do nothing for this. -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON turns it off.

# Some libraries bring this option, and a precompiled header must agree with its users on it.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-pthread>)

set(linalgd_standard_headers
  <algorithm> <chrono> <cmath> <functional> <map> <memory> <mutex> <optional> <thread> <variant>
  <absl/container/inlined_vector.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/types/span.h>)
set(linalgd_standard_libraries absl::statusor)

set(linalgd_rpc_headers ${linalgd_standard_headers}
  <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h>
  <grpcpp/channel.h> <grpcpp/client_context.h> <grpcpp/server_context.h>)
set(linalgd_rpc_libraries absl::statusor gRPC::grpc++ protobuf::libprotobuf)

set(linalgd_test_headers ${linalgd_standard_headers}
  <filesystem> <future> <random> <gmock/gmock.h> <rapidcheck.h>)
set(linalgd_test_libraries absl::statusor GTest::gmock rapidcheck)

# So that checkouts in different folders share their ccache entries: CMake's own options for clang
# hold absolute paths that ccache does not recognize, and the result must not need this checkout.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include-pch <PCH_FILE>)
  set(CMAKE_CXX_COMPILE_OPTIONS_CREATE_PCH
    -Xclang -emit-pch -Xclang -fno-pch-timestamp -Xclang -fmodules-embed-all-files
    -Xclang -include -Xclang cmake_pch.hxx -x c++-header)
endif()

# Sets `result` to the kind of headers that `target` sees: test, rpc or standard.
function(linalgd_header_kind target result)
  get_property(pending TARGET ${target} PROPERTY LINK_LIBRARIES)
  set(seen "")
  while(pending)
    list(POP_FRONT pending library)
    if(TARGET ${library} AND NOT library IN_LIST seen)
      list(APPEND seen ${library})
      get_property(public_libraries TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${public_libraries})
    endif()
  endwhile()
  if(GTest::gtest IN_LIST seen)
    set(${result} test PARENT_SCOPE)
  elseif(protobuf::libprotobuf IN_LIST seen)
    set(${result} rpc PARENT_SCOPE)
  else()
    set(${result} standard PARENT_SCOPE)
  endif()
endfunction()

# Appends the sources of `target` that can use a precompiled header to the list `result`, and marks
# the others: those with options of their own.
function(linalgd_select_sources target result)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
    get_property(own_options SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(own_options)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    else()
      list(APPEND ${result} ${source})
    endif()
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

function(linalgd_share_precompiled_headers)
  linalgd_compiled_targets(${PROJECT_SOURCE_DIR} targets)
  foreach(target IN LISTS targets)
    linalgd_header_kind(${target} kind)
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE" AND NOT -fPIE IN_LIST options)
      list(APPEND options -fPIE)
    endif()
    string(MD5 digest "${options}")
    string(SUBSTRING ${digest} 0 6 digest)
    set(group pch_${kind}_${digest})
    list(APPEND groups ${group})
    list(APPEND ${group}_targets ${target})
    set(${group}_kind ${kind})
    set(${group}_options "${options}")
    linalgd_select_sources(${target} ${group}_sources)
  endforeach()

  set(empty ${PROJECT_BINARY_DIR}/empty.cc)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  list(REMOVE_DUPLICATES groups)
  foreach(group IN LISTS groups)
    list(LENGTH ${group}_sources count)
    # Precompiling costs what it saves on about five files.
    if(count LESS 7)
      continue()
    endif()
    add_library(${group} OBJECT EXCLUDE_FROM_ALL ${empty})
    set_property(TARGET ${group} PROPERTY COMPILE_OPTIONS "${${group}_options}")
    target_link_libraries(${group} PRIVATE ${linalgd_${${group}_kind}_libraries})
    foreach(header IN LISTS linalgd_${${group}_kind}_headers)
      string(REPLACE ">" "$<ANGLE-R>" header ${header})
      target_precompile_headers(${group} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${header}>")
    endforeach()
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
      # Where CMake writes cmake_pch.hxx.
      target_include_directories(${group} PRIVATE ${PROJECT_BINARY_DIR}/CMakeFiles/${group}.dir)
    endif()
    foreach(target IN LISTS ${group}_targets)
      target_precompile_headers(${target} REUSE_FROM ${group})
    endforeach()
  endforeach()
endfunction()
cmake_language(DEFER CALL linalgd_share_precompiled_headers)
