#include "core/cuda/batched/product/product_table.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace linalgd::core::batched {
namespace {

constexpr int kPackBytes = 16;

// For results whose longer side is above that of the row before, up to `order`.
struct Rule {
  int order;
  int rows;  // With `columns`, the most that a thread owns. Neither is above Split::kMostEach.
  int columns;
  int block_bytes = 0;  // Of the operands, or of the results, that a block takes.
};

// No row has been timed. A larger patch reads shared memory less often, and a smaller one leaves
// more threads to hide the waits. `linalg-bench --case batched_matmul,tall_matmul` times them.
constexpr Rule kSmallF32[] = {{8, 4, 4, 16 << 10}, {16, 8, 4, 16 << 10}, {32, 8, 8, 16 << 10}};
constexpr Rule kSmallF64[] = {{16, 4, 4, 16 << 10}, {32, 8, 4, 16 << 10}};
// A patch holds at most 256 bytes, and a team at most TallProductPlan::kThreads.
constexpr Rule kTallF32[] = {{32, 8, 4}, {64, 8, 8}};
constexpr Rule kTallF64[] = {{64, 8, 4}};

constexpr int kDeepestSmall = 32;
constexpr int kMostSmallThreads = 256;
constexpr int64_t kShallowestTall = 4096;
// The batch lies along the grid's y.
constexpr int64_t kMostTallMatrices = 65'535;

// Null if there is none for the product of `a` and `b`.
const Rule* FindRule(std::span<const Rule> f32, std::span<const Rule> f64, const View& a,
                     const View& b) {
  if (!a.dtype.is_wide_float()) return nullptr;
  const std::span<const Rule> rules = a.dtype == DType::kF32 ? f32 : f64;
  const auto found =
      std::ranges::lower_bound(rules, std::max(a.shape()[1], b.shape()[2]), {}, &Rule::order);
  return found == rules.end() ? nullptr : &*found;
}

int PackOf(const View& x) { return kPackBytes / static_cast<int>(x.dtype.size()); }

Split SplitOf(int64_t extent, int most_each) {
  return {static_cast<int>(extent), static_cast<int>((extent + most_each - 1) / most_each)};
}

bool IsAligned(const View& x) { return reinterpret_cast<uintptr_t>(x.data()) % kPackBytes == 0; }

// Whether each matrix has no gaps, and its neighbours in memory lie along `inner`, axis 1 or 2.
bool IsDense(const View& x, int inner) {
  const int outer = 3 - inner;
  return (x.shape()[inner] == 1 || x.layout.strides[inner] == 1) &&
         (x.shape()[outer] == 1 || x.layout.strides[outer] == x.shape()[inner]);
}

bool IsOneMatrix(const View& x) { return x.shape()[0] == 1 || x.layout.strides[0] == 0; }

std::optional<SmallOperand> OperandOf(const View& x, int depth_axis, int most_each) {
  const bool along_depth = !IsDense(x, 3 - depth_axis);
  if (along_depth && !IsDense(x, depth_axis)) return std::nullopt;
  const bool follows = x.layout.strides[0] == x.shape()[1] * x.shape()[2] && IsAligned(x);
  if (!follows && !IsOneMatrix(x)) return std::nullopt;
  return SmallOperand{SplitOf(x.shape()[3 - depth_axis], most_each), along_depth, IsOneMatrix(x)};
}

std::string Text(Split split) { return absl::StrCat("{", split.extent, ", ", split.threads, "}"); }

std::string Text(const SmallOperand& x) {
  return absl::Substitute("{$0, $1, $2}", Text(x.split), x.along_depth, x.broadcast);
}

constexpr char kEntryPoint[] = R"(
#include "core/cuda/batched/product/$0.cuh"
using namespace linalgd::core::batched;
extern "C" __global__ void __launch_bounds__($1) $2(const ProductArgs args) {
  $3<$4, $3Plan{$5, $6}>::Run(args);
}
)";

// `fields` are those of the plan after its first, `pack`.
KernelSource MakeSource(const char* file, const char* kernel, int pack, const std::string& fields,
                        const std::string& bounds, int shared_bytes) {
  const char* const element = pack == 4 ? "float" : "double";
  std::string name = absl::StrCat(kernel, "_", element, "_");
  std::string text =
      absl::Substitute(kEntryPoint, file, bounds, name, kernel, element, pack, fields);
  return {std::move(name), std::move(text), shared_bytes};
}

}  // namespace

std::optional<SmallProductPlan> PlanSmallProduct(const View& a, const View& b, const View& c) {
  const Rule* const rule = FindRule(kSmallF32, kSmallF64, a, b);
  if (rule == nullptr || a.shape()[2] > kDeepestSmall || !IsAligned(c)) return std::nullopt;
  const std::optional<SmallOperand> left = OperandOf(a, 2, rule->rows);
  const std::optional<SmallOperand> right = OperandOf(b, 1, rule->columns);
  if (!left || !right) return std::nullopt;

  SmallProductPlan plan = {PackOf(a), static_cast<int>(a.shape()[2]), 1, *left, *right};
  const auto own = [&](const SmallOperand& x) {
    return x.broadcast ? 0 : plan.StageOf(x).elements();
  };
  const int result = plan.result().elements();
  const int fitting =
      rule->block_bytes / kPackBytes * plan.pack / std::max(own(*left) + own(*right), result);
  // So many matrices are a whole number of packs, in each operand and in the result.
  const int least =
      plan.pack / std::gcd(std::gcd(own(*left), own(*right)), std::gcd(result, plan.pack));
  plan.matrices = least * std::max(std::min(fitting, kMostSmallThreads / plan.team()) / least, 1);
  return plan;
}

std::optional<TallProductPlan> PlanTallProduct(const View& a, const View& b) {
  const Rule* const rule = FindRule(kTallF32, kTallF64, a, b);
  if (rule == nullptr || a.shape()[2] < kShallowestTall || a.shape()[0] > kMostTallMatrices) {
    return std::nullopt;
  }
  const auto is_rows = [](const View& x, int inner) {
    return IsDense(x, inner) && IsAligned(x) &&
           (IsOneMatrix(x) || x.layout.strides[0] % PackOf(x) == 0);
  };
  if (!is_rows(a, 1) || !is_rows(b, 2)) return std::nullopt;
  const bool same = a.data() == b.data() && a.shape()[1] == b.shape()[2] &&
                    a.layout.strides[0] == b.layout.strides[0];
  return TallProductPlan{PackOf(a), SplitOf(a.shape()[1], rule->rows),
                         SplitOf(b.shape()[2], rule->columns), same};
}

KernelSource SourceOf(const SmallProductPlan& plan) {
  return MakeSource(
      "small_product", "SmallProduct", plan.pack,
      absl::Substitute("$0, $1, $2, $3", plan.depth, plan.matrices, Text(plan.a), Text(plan.b)),
      absl::StrCat(plan.threads()), plan.shared_elements() * kPackBytes / plan.pack);
}

KernelSource SourceOf(const TallProductPlan& plan) {
  return MakeSource("tall_product", "TallProduct", plan.pack,
                    absl::Substitute("$0, $1, $2", Text(plan.a), Text(plan.b), plan.same),
                    absl::StrCat(TallProductPlan::kThreads, ", ", TallProductPlan::kResidentBlocks),
                    TallProductPlan::kSharedBytes);
}

}  // namespace linalgd::core::batched
