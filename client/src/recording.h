#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "core/array/op_rules.h"
#include "linalgd/v1/ops.pb.h"

namespace linalgd::internal {

class Pipeline;

// While it lives, what its thread asks of one pipeline goes into a program, and not to the server.
class Recording {
 public:
  explicit Recording(const Pipeline& pipeline);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  // This thread's recording of `pipeline`, or null.
  static Recording* Of(const Pipeline& pipeline);

  v1::CreateProgramOp& source() { return source_; }
  std::vector<ArrayType>& result_types() { return result_types_; }
  // The session's handles that were dropped meanwhile. The program may be about to hold them.
  const std::vector<uint64_t>& deferred_frees() const { return deferred_frees_; }

  // `handle` names a parameter, or what a recorded op creates.
  void AddHandle(uint64_t handle) { own_.insert(handle); }
  // Records no Free of `handle`.
  void KeepToTheEnd(uint64_t handle) { kept_.insert(handle); }
  void Free(uint64_t handle);

 private:
  const Pipeline& pipeline_;
  Recording* const outer_;  // Of another pipeline.
  v1::CreateProgramOp source_;
  std::vector<ArrayType> result_types_;
  std::unordered_set<uint64_t> own_;
  std::unordered_set<uint64_t> kept_;
  std::vector<uint64_t> deferred_frees_;
};

}  // namespace linalgd::internal
