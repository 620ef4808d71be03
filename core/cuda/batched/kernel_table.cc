#include "core/cuda/batched/kernel_table.h"

#include <algorithm>

#include "absl/types/span.h"

namespace linalgd::core::batched {
namespace {

// How to factorize the orders above those of the row before, up to `order`.
struct Rule {
  int order;
  int group;  // The threads that share a matrix.
};

// Beside each rule: the kernel's ms for min(2^20, 2^26 / n^2) matrices at n = `order` on an H200,
// and after the bar what else was tried. A choice that took 3 s to compile was passed over.
// clang-format off
constexpr Rule kLuF32[] = {
    {.order = 5, .group = 1},    // 0.080 | group 2: 0.092
    {.order = 10, .group = 2},   // 0.147 | 1: 0.188, 4: 0.162
    {.order = 12, .group = 4},   // 0.163 | 2: 0.168, 8: 0.195
    {.order = 24, .group = 8},   // 0.222 | 16: 0.265, 32: 0.240
    {.order = 32, .group = 32},  // 0.223 | 8: 0.292, 16: 0.251
};
constexpr Rule kLuF64[] = {
    {.order = 5, .group = 1},    // 0.119 | group 2: 0.126
    {.order = 10, .group = 2},   // 0.275 | 4: 0.291, 8: 0.388
    {.order = 13, .group = 4},   // 0.381 | 8: 0.391, 16: 0.409
    {.order = 17, .group = 8},   // 0.472 | 16: 0.595, 32: 0.501
    {.order = 32, .group = 32},  // 0.474 | 16: 0.597
};
// clang-format on

}  // namespace

std::optional<KernelSpec> ChooseFactorKernel(const Factors& factors) {
  if (factors.method != Method::kLu) return std::nullopt;
  using Rules = absl::Span<const Rule>;
  const Rules rules = factors.dtype == DType::kF32 ? Rules(kLuF32) : kLuF64;
  const auto rule = std::ranges::lower_bound(rules, factors.columns, {}, &Rule::order);
  if (rule == rules.end()) return std::nullopt;
  return SmallLu(factors.dtype, factors.columns, rule->group);
}

}  // namespace linalgd::core::batched
