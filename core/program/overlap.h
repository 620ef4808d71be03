#pragma once

#include "core/array/layout.h"

namespace linalgd::core {

// False only if two layouts of one buffer share no element. It tells apart ranges, and also
// interleaved ones such as the columns or the blocks of a matrix.
bool MayOverlap(const Layout& a, const Layout& b);

}  // namespace linalgd::core
