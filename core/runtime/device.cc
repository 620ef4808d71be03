#include "core/runtime/device.h"

namespace linalgd::core {

absl::StatusOr<Memory> Stream::Allocate(int64_t size) {
  CountBytes(size);
  absl::StatusOr<Memory> memory = Memory::Allocate(arena_ ? arena_ : allocator_, size);
  if (!absl::IsResourceExhausted(memory.status()) || spare_.size() == 0) return memory;
  spare_ = {};
  return Memory::Allocate(allocator_, size);
}

}  // namespace linalgd::core
