// The elementwise functions by the host's own arithmetic, which shares no code with the server's.
#pragma once

#include <vector>

#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::test {

// `operands` have one shape and, but for a condition, one dtype.
HostArray ModelMap(MapKind kind, const std::vector<HostArray>& operands);

}  // namespace linalgd::test
