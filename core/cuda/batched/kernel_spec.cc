#include "core/cuda/batched/kernel_spec.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace linalgd::core::batched {
namespace {

const char* TypeName(DType dtype) { return dtype == DType::kF32 ? "float" : "double"; }

// `opening` is the type up to its last two arguments, which are the group and the warps.
KernelSpec GroupPerMatrix(std::string family, const std::string& opening, int64_t matrix_bytes,
                          int group) {
  // Small blocks come and go one by one, which keeps memory busy while others compute.
  constexpr int64_t kBlockBytes = 16 << 10;
  const int matrices_per_warp = kWarpSize / group;
  const int warps = std::clamp<int64_t>(kBlockBytes / (matrices_per_warp * matrix_bytes), 1, 4);
  return {.family = std::move(family),
          .type = absl::StrCat(opening, ", ", group, ", ", warps, ">"),
          .warps = warps,
          .matrices_per_block = warps * matrices_per_warp};
}

}  // namespace

std::string KernelSpec::Name() const {
  return absl::StrCat(absl::StrReplaceAll(type, {{"<", "_"}, {", ", "_"}, {"::", "_"}, {">", "_"}}),
                      resident_blocks);
}

KernelSpec SmallLu(DType dtype, int n, int group) {
  return GroupPerMatrix("small_lu", absl::StrFormat("SmallLu<%s, %d", TypeName(dtype), n),
                        n * n * dtype.size(), group);
}

}  // namespace linalgd::core::batched
