#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/runtime/memory.h"

namespace linalgd::core {

// Hands out the `size` bytes at `data`, so that the same requests get the same addresses. A block
// that is given back serves the next request of its footprint, and so all that is needed is, for
// each footprint, the most that is held at one time. What does not fit comes from `upstream`.
//
// For one thread.
std::shared_ptr<Allocator> NewArena(std::byte* data, int64_t size,
                                    std::shared_ptr<Allocator> upstream);

}  // namespace linalgd::core
