#include "client/src/recording.h"

#include <utility>

namespace linalgd::internal {
namespace {

thread_local Recording* innermost = nullptr;

}  // namespace

Recording::Recording(const Pipeline& pipeline)
    : pipeline_(pipeline), outer_(std::exchange(innermost, this)) {}

Recording::~Recording() { innermost = outer_; }

Recording* Recording::Of(const Pipeline& pipeline) {
  Recording* recording = innermost;
  while (recording != nullptr && &recording->pipeline_ != &pipeline) recording = recording->outer_;
  return recording;
}

void Recording::Free(uint64_t handle) {
  if (!own_.contains(handle)) return deferred_frees_.push_back(handle);
  if (kept_.contains(handle)) return;
  auto& ops = *source_.mutable_ops();
  v1::Op& op = !ops.empty() && ops.rbegin()->has_free() ? *ops.rbegin() : *ops.Add();
  op.mutable_free()->add_handles(handle);
}

}  // namespace linalgd::internal
