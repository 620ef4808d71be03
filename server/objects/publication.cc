#include "server/objects/publication.h"

#include <memory>
#include <utility>

#include "core/array/status_macros.h"
#include "core/runtime/bridge.h"

namespace linalgd::server {

absl::StatusOr<const Publication::Members*> Publication::On(const core::Device& device,
                                                            core::Stream& stream) {
  if (&device == &home_) return &members_;
  const MutexLock lock(mutex_);
  if (const auto found = copies_.find(&device); found != copies_.end()) return &found->second;

  LINALGD_ASSIGN_OR_RETURN(const auto source, home_.NewStream({}));
  const core::Bridge bridge(*source, stream);
  Members copy;
  for (const auto& [key, object] : members_) {
    if (object.buffer) {
      LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer, object.buffer->CopyOver(bridge));
      copy[key].buffer = std::make_shared<core::Buffer>(std::move(buffer));
    } else {
      LINALGD_ASSIGN_OR_RETURN(copy[key].factorization, object.factorization->CopyOver(bridge));
    }
  }
  LINALGD_RETURN_IF_ERROR(stream.Synchronize());
  return &(copies_[&device] = std::move(copy));
}

}  // namespace linalgd::server
