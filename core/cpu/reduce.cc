// Reductions and scans on the CPU. Floats are summed in a type whose range holds the square of any
// element.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/array/loop_nest.h"
#include "core/cpu/cast.h"
#include "core/cpu/cpu_primitives.h"
#include "core/cpu/evaluator.h"
#include "core/ops/reducers.h"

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

// Hands the elements of one reduction to its visitor, a line at a time.
using Elements = absl::FunctionRef<void(Evaluator::BlockVisitor)>;

template <typename T>
void ForEachElement(Elements elements, auto&& visit) {
  elements([&](Line<const std::byte> line, int64_t count) {
    for (int64_t i = 0; i < count; ++i) visit(line.at<T>(i));
  });
}

// Writes the reduction of `count` elements.
using ReduceOne = void (*)(Elements elements, int64_t count, std::byte* out);

template <ReduceKind kKind, typename T>
void SumOfFloats(Elements elements, int64_t count, std::byte* out) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, long double, double>;
  TreeSum<Wide> sum;
  ForEachElement<T>(elements, [&](T element) {
    const Wide value = static_cast<double>(element);
    sum.Add(kKind == ReduceKind::kNorm ? value * value : value);
  });
  Wide result = sum.Total();
  if (kKind == ReduceKind::kMean) result /= count;
  if (kKind == ReduceKind::kNorm) result = std::sqrt(result);
  *reinterpret_cast<T*>(out) = static_cast<T>(static_cast<double>(result));
}

// The element type of the result.
template <ReduceKind kKind, typename T>
using ResultOf = std::conditional_t<RowOf(kKind).rule.gives == TypeRule::kIndex ||
                                        (RowOf(kKind).rule.gives == TypeRule::kWidened &&
                                         functions::Integer<Computing<T>>),
                                    int64_t, T>;

template <ReduceKind kKind, typename T>
void Fold(Elements elements, int64_t /*count*/, std::byte* out) {
  using Reducer = functions::Reducer<kKind, Computing<T>>;
  auto state = Reducer::Empty();
  int64_t place = 0;
  ForEachElement<T>(elements, [&](T element) {
    state = Reducer::Merge(state, Reducer::Of(Cast<Computing<T>>(element), place++));
  });
  *reinterpret_cast<ResultOf<kKind, T>*>(out) = Cast<ResultOf<kKind, T>>(Reducer::Result(state));
}

template <typename T>
ReduceOne ReductionOf(ReduceKind kind) {
  using enum ReduceKind;
  if constexpr (functions::kIsComplex<T>) {
    return Fold<kProd, T>;
  } else {
    constexpr bool kFloat = functions::Float<Computing<T>>;
    // The rules let no integer reach a mean or a norm.
    using Float = std::conditional_t<kFloat, T, double>;
    switch (kind) {
      case kSum:
        return kFloat ? SumOfFloats<kSum, Float> : Fold<kSum, T>;
      case kMean:
        return SumOfFloats<kMean, Float>;
      case kNorm:
        return SumOfFloats<kNorm, Float>;
      case kMin:
        return Fold<kMin, T>;
      case kMax:
        return Fold<kMax, T>;
      case kProd:
        return Fold<kProd, T>;
      case kArgmin:
        return Fold<kArgmin, T>;
      case kArgmax:
        return Fold<kArgmax, T>;
    }
    std::abort();
  }
}

template <ReduceKind kKind, typename T>
void ScanLines(const View& x, const MutableView& out) {
  using Reducer = functions::Reducer<kKind, Computing<T>>;
  using Result = ResultOf<kKind, T>;
  // Neighbouring lines advance together, which reads memory in its order.
  constexpr int64_t kSideBySide = 64;
  const int64_t length = x.shape()[1];
  const int64_t inner = x.shape()[2];
  const auto* const elements = reinterpret_cast<const T*>(x.data());
  auto* const results = reinterpret_cast<Result*>(out.data());
  for (int64_t outer = 0; outer < x.shape()[0]; ++outer) {
    for (int64_t first = 0; first < inner; first += kSideBySide) {
      const int64_t lines = std::min(kSideBySide, inner - first);
      typename Reducer::State states[kSideBySide];
      std::fill_n(states, lines, Reducer::Empty());
      for (int64_t i = 0, at = outer * length * inner + first; i < length; ++i, at += inner) {
        for (int64_t line = 0; line < lines; ++line) {
          states[line] =
              Reducer::Merge(states[line], Reducer::Of(Cast<Computing<T>>(elements[at + line]), i));
          results[at + line] = Cast<Result>(states[line]);
        }
      }
    }
  }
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
  const int64_t size = x.dtype.size();
  const int last = outer.rank - 1;
  const ReduceOne reduce =
      VisitPortable(x.dtype, [&]<typename T>(T) { return ReductionOf<T>(kind); });
  ForEachRun(outer, [&](const auto& at) {
    for (int64_t i = 0; i < outer.extents[last]; ++i) {
      const int64_t start = at[1] + i * outer.strides[1][last];
      const auto elements = [&](Evaluator::BlockVisitor visit) {
        ForEachRun<1>(inner, [&](const auto& run) {
          visit({x.base + (start + run[0]) * size, inner.strides[0][inner.rank - 1]},
                inner.extents[inner.rank - 1]);
        });
      };
      reduce(elements, count, out.base + (at[0] + i) * out.dtype.size());
    }
  });
  return absl::OkStatus();
}

absl::Status CpuReductions::ReduceExpression(const ExpressionReduction& reduction) {
  const ReductionLoops loops(reduction);
  const MutableView& out = reduction.out;
  const size_t inputs = reduction.inputs.size();
  const int64_t count = loops.reduced[0].count();
  const ReduceOne reduce = VisitPortable(
      reduction.expression.dtype(), [&]<typename T>(T) { return ReductionOf<T>(reduction.kind); });
  Evaluator evaluator(reduction.expression, reduction.inputs, loops.reduced);
  Evaluator::Positions start = {};
  for (size_t i = 0; i < inputs; ++i) start[i] = reduction.inputs[i].layout.offset;
  Evaluator::ForEachIndex(loops.kept, loops.kept[0].rank(), start, [&](const auto& at) {
    reduce([&](Evaluator::BlockVisitor visit) { evaluator.Visit(at, visit); }, count,
           out.data() + at[inputs] * out.dtype.size());
  });
  return absl::OkStatus();
}

absl::Status CpuReductions::Scan(ReduceKind kind, const View& x, const MutableView& out) {
  if (kind != ReduceKind::kSum && kind != ReduceKind::kProd) {
    return absl::InternalError(std::string("there is no scan of ") + RowOf(kind).name);
  }
  VisitPortable(x.dtype, [&]<typename T>(T) {
    (kind == ReduceKind::kSum ? ScanLines<ReduceKind::kSum, T>
                              : ScanLines<ReduceKind::kProd, T>)(x, out);
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
