// Reductions on the CPU, in a type whose range holds the square of any element.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>

#include "core/array/loop_nest.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {
namespace {

static_assert(std::numeric_limits<long double>::max_exponent >=
              4 * std::numeric_limits<double>::max_exponent);

// Adds short blocks in a row, and the blocks' sums pairwise.
template <typename Wide>
class TreeSum {
 public:
  void Add(Wide value) {
    block_ += value;
    if (++count_ % kBlock != 0) return;
    for (int64_t blocks = count_ / kBlock; blocks % 2 == 0; blocks /= 2) block_ += sums_[--depth_];
    sums_[depth_++] = block_;
    block_ = -0.0;
  }

  Wide Total() const {
    Wide total = block_;
    for (int level = depth_ - 1; level >= 0; --level) total += sums_[level];
    return total;
  }

 private:
  static constexpr int64_t kBlock = 128;

  Wide block_ = -0.0;
  int64_t count_ = 0;
  int depth_ = 0;
  Wide sums_[64];
};

// Reduces the `count` elements that `nest` reaches from `x`.
template <typename T>
T ReduceOne(ReduceKind kind, const T* x, const LoopNest& nest, int64_t count) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, long double, double>;
  const auto for_each = [&](auto&& visit) {
    const int64_t step = nest.strides[0][nest.rank - 1];
    ForEachRun(nest, [&](const auto& at) {
      for (int64_t i = 0; i < nest.extents[nest.rank - 1]; ++i) {
        visit(static_cast<Wide>(static_cast<double>(x[at[0] + i * step])));
      }
    });
  };

  const auto extreme = [&](auto beyond) {
    Wide result = static_cast<double>(*x);
    for_each([&](Wide value) {
      if (std::isnan(value) || beyond(value, result)) result = value;
    });
    return result;
  };
  const auto total = [&](bool squares) {
    TreeSum<Wide> sum;
    for_each([&](Wide value) { sum.Add(squares ? value * value : value); });
    return sum.Total();
  };
  const auto rounded = [](Wide value) { return static_cast<T>(static_cast<double>(value)); };

  switch (kind) {
    case ReduceKind::kSum:
      return rounded(total(false));
    case ReduceKind::kMean:
      return rounded(total(false) / count);
    case ReduceKind::kMin:
      return rounded(extreme(std::less()));
    case ReduceKind::kMax:
      return rounded(extreme(std::greater()));
    case ReduceKind::kNorm:
      return rounded(std::sqrt(total(true)));
  }
  std::abort();
}

}  // namespace

absl::Status CpuReductions::Reduce(ReduceKind kind, const View& x, int kept_rank,
                                   const MutableView& out) {
  const auto& [offset, shape, strides] = x.layout;
  const Layout kept{offset, out.shape(), {strides.begin(), strides.begin() + kept_rank}};
  const Layout reduced{
      0, {shape.begin() + kept_rank, shape.end()}, {strides.begin() + kept_rank, strides.end()}};
  const LoopNest outer = PlanLoops({&out.layout, &kept});
  const LoopNest inner = PlanLoops({&reduced});
  const int64_t count = reduced.count();
  const int last = outer.rank - 1;
  VisitFloat(x.dtype, [&]<typename T>(T) {
    ForEachRun(outer, [&](const auto& at) {
      for (int64_t i = 0; i < outer.extents[last]; ++i) {
        const T* first = reinterpret_cast<const T*>(x.base) + at[1] + i * outer.strides[1][last];
        reinterpret_cast<T*>(out.base)[at[0] + i] = ReduceOne(kind, first, inner, count);
      }
    });
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
