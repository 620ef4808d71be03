#include "server/objects/handle_table.h"

#include <utility>

#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::server {
namespace {

absl::StatusOr<core::MutableView> Resolve(const char* name, const core::MutableView& whole,
                                          const v1::View& view) {
  if (!view.has_layout()) return whole;
  absl::StatusOr<Layout> layout = wire::FromWire(view.layout());
  LINALGD_RETURN_IF_ERROR(WithContext(name, layout.status()));
  LINALGD_RETURN_IF_ERROR(CheckLayout(name, *layout, whole.layout.count()));
  // The stride of an empty view, or of an axis of extent 1, may be any number. Normalize it, so
  // that the back ends never see it.
  if (layout->count() == 0) return whole.With(Layout::Contiguous(layout->shape));
  for (int axis = 0; axis < layout->rank(); ++axis) {
    if (layout->shape[axis] == 1) layout->strides[axis] = 1;
  }
  layout->offset += whole.layout.offset;
  return whole.With(*std::move(layout));
}

absl::Status Incomplete(const char* name, uint64_t handle) {
  return wire::WithReason(v1::REASON_INCOMPLETE_TRANSFER,
                          FailedPrecondition(name, " has handle ", handle,
                                             ", whose upload was cut short; write it again"));
}

}  // namespace

absl::Status HandleTable::CheckNew(absl::Span<const uint64_t> handles) const {
  if (scope_ != nullptr) return absl::OkStatus();
  if (const int64_t held = held_; held + std::ssize(handles) > kMaxHandles) {
    return ResourceExhausted("the tenant's sessions hold ", held, " handles, and the limit is ",
                             kMaxHandles, "; free some");
  }
  uint64_t last = last_picked_by_client_;
  for (const uint64_t handle : handles) {
    if (handle == 0) continue;
    if (handle <= last || handle >= kServerBit) {
      return InvalidArgument("new_handle must be above ", last,
                             ", the last one picked, and below 2^63, not ", handle);
    }
    last = handle;
  }
  return absl::OkStatus();
}

void HandleTable::Insert(uint64_t handle, Object object, bool shared, v1::Object& description) {
  if (scope_ != nullptr) return scope_->Insert(handle, std::move(object));
  handle = handle == 0 ? ++last_picked_by_server_ : last_picked_by_client_ = handle;
  description.set_handle(handle);
  Describe(object, description);
  entries_[handle] = {std::move(object), shared};
  ++held_;
}

bool HandleTable::IsShared(uint64_t handle) const {
  const auto found = entries_.find(handle);
  return found != entries_.end() && found->second.shared;
}

void HandleTable::Erase(uint64_t handle) {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return;
  if (found->second.incomplete) freed_incomplete_[handle] = found->second.object.buffer;
  entries_.erase(found);
  --held_;
  if (freed_incomplete_.size() < prune_at_) return;
  std::erase_if(freed_incomplete_, [](const auto& freed) { return freed.second.expired(); });
  prune_at_ = 2 * freed_incomplete_.size() + 1;
}

absl::StatusOr<const HandleTable::Entry*> HandleTable::Find(const char* name, uint64_t handle,
                                                            Object::Kind kind) const {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) {
    return wire::WithReason(
        v1::REASON_UNKNOWN_HANDLE,
        NotFound(name, " has handle ", handle, ", which this session does not hold:",
                 " it was freed, or the op that was to create it did not run"));
  }
  LINALGD_RETURN_IF_ERROR(CheckKind(name, handle, found->second.object.kind(), kind));
  return &found->second;
}

absl::StatusOr<core::MutableView> HandleTable::Whole(const char* name, uint64_t handle,
                                                     bool written) const {
  if (scope_ != nullptr) return scope_->Array(name, handle, written);
  LINALGD_ASSIGN_OR_RETURN(const Entry* entry, Find(name, handle, Object::Kind::kBuffer));
  if (!written && entry->incomplete) return Incomplete(name, handle);
  if (written && entry->shared) {
    return wire::WithReason(v1::REASON_READ_ONLY,
                            FailedPrecondition(name, " has handle ", handle,
                                               ", which is attached and so read-only; copy it"));
  }
  return entry->object.buffer->view();
}

absl::StatusOr<core::View> HandleTable::Readable(const char* name, const v1::View& view) const {
  LINALGD_ASSIGN_OR_RETURN(const core::MutableView whole, Whole(name, view.handle(), false));
  LINALGD_ASSIGN_OR_RETURN(core::MutableView result, Resolve(name, whole, view));
  if (scope_ != nullptr) result = scope_->Locate(view.handle(), std::move(result));
  return core::View{result.base, result.dtype, std::move(result.layout)};
}

absl::StatusOr<core::MutableView> HandleTable::Writable(const char* name,
                                                        const v1::View& view) const {
  LINALGD_ASSIGN_OR_RETURN(const core::MutableView whole, Whole(name, view.handle(), true));
  LINALGD_ASSIGN_OR_RETURN(core::MutableView result, Resolve(name, whole, view));
  LINALGD_RETURN_IF_ERROR(CheckWritable(name, result.layout));
  if (scope_ != nullptr) return scope_->Locate(view.handle(), std::move(result));
  return result;
}

absl::StatusOr<const core::Factorization*> HandleTable::Factorization(uint64_t handle) const {
  if (scope_ != nullptr) return scope_->Factorization(handle);
  LINALGD_ASSIGN_OR_RETURN(const Entry* entry,
                           Find("factorization", handle, Object::Kind::kFactorization));
  return entry->object.factorization.get();
}

absl::StatusOr<std::shared_ptr<const Program>> HandleTable::FindProgram(uint64_t handle) const {
  LINALGD_ASSIGN_OR_RETURN(const Entry* entry, Find("program", handle, Object::Kind::kProgram));
  return entry->object.program;
}

absl::Status HandleTable::CheckComplete(const char* name, uint64_t handle,
                                        const Object& object) const {
  if (const auto freed = freed_incomplete_.find(handle);
      freed != freed_incomplete_.end() && object.buffer && freed->second.lock() == object.buffer) {
    return wire::WithReason(v1::REASON_INCOMPLETE_TRANSFER,
                            FailedPrecondition(name, " had handle ", handle,
                                               ", which was freed after its upload was cut short;",
                                               " record the program again"));
  }
  const auto found = entries_.find(handle);
  if (found == entries_.end() || found->second.object.buffer != object.buffer) {
    return absl::OkStatus();
  }
  return found->second.incomplete ? Incomplete(name, handle) : absl::OkStatus();
}

Object HandleTable::Share(uint64_t handle) {
  Entry& entry = entries_.at(handle);
  entry.shared = true;
  return entry.object;
}

void HandleTable::MarkIncomplete(uint64_t handle, const Layout& layout) {
  Entry& entry = entries_.at(handle);
  entry.incomplete = !entry.incomplete || *entry.incomplete == layout
                         ? layout
                         : entry.object.buffer->view().layout;
}

void HandleTable::MarkWritten(uint64_t handle, const Layout& layout) {
  if (scope_ != nullptr) return;
  std::optional<Layout>& incomplete = entries_.at(handle).incomplete;
  if (!incomplete || layout.count() == 0) return;
  const bool gapless = layout.Highest() - layout.Lowest() + 1 == layout.count();
  if (layout == *incomplete || (gapless && layout.Lowest() <= incomplete->Lowest() &&
                                layout.Highest() >= incomplete->Highest())) {
    incomplete.reset();
  }
}

}  // namespace linalgd::server
