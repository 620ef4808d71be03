// Elementwise functions on the CPU. Each has one loop for each type that it computes in, and casts
// go through small buffers on either side of that.

#include <algorithm>
#include <array>
#include <utility>

#include "core/array/loop_nest.h"
#include "core/array/type_rule.h"
#include "core/cpu/cast.h"
#include "core/cpu/cpu_primitives.h"
#include "core/cpu/function_loops.h"
#include "core/ops/computing_type.h"
#include "core/ops/functions.h"

namespace linalgd::core {
namespace {

using Input = Line<const std::byte>;
using Output = Line<std::byte>;

constexpr int64_t kChunk = 256;

template <size_t kRow, typename T>
void Apply(const Input* in, Output out, int64_t count) {
  using Function = functions::Function<kFunctions[kRow].kind>;
  const Input a = in[0];
  const Input b = in[1];
  for (int64_t i = 0; i < count; ++i) {
    const auto result = [&] {
      if constexpr (kFunctions[kRow].arity == 1) {
        return Function::Apply(a.at<T>(i));
      } else if constexpr (kFunctions[kRow].arity == 2) {
        return Function::Apply(a.at<T>(i), b.at<T>(i));
      } else {
        return Function::Apply(a.at<uint32_t>(i), b.at<T>(i), in[2].at<T>(i));
      }
    }();
    out.at<std::remove_const_t<decltype(result)>>(i) = result;
  }
}

// For a `dtype` that the row takes. So a row without its functor does not compile.
template <size_t kRow>
FunctionLoop LoopOfRow(DType dtype) {
  return VisitElement(dtype, []<typename T>(T) -> FunctionLoop {
    if constexpr (Takes(kFunctions[kRow].rule, DType::Of<T>()))
      return Apply<kRow, Computing<T>>;
    else
      return nullptr;
  });
}

// Up to two casts in a row, each into a buffer of its own.
class Casts {
 public:
  void Add(DType from, DType to) {
    if (from != to) loops_[count_++] = CastLoopFor(from, to);
  }

  Input Run(Input line, int64_t count) {
    for (int i = 0; i < count_; ++i) {
      loops_[i](line, {buffers_[i], 1}, line.step == 0 ? 1 : count);
      line = {buffers_[i], line.step == 0 ? 0 : 1};
    }
    return line;
  }

 private:
  CastLoop loops_[2] = {};
  int count_ = 0;
  alignas(16) std::byte buffers_[2][kChunk * 16];
};

}  // namespace

FunctionLoop FunctionLoopFor(MapKind kind, DType dtype) {
  static constexpr auto kByRow = []<size_t... kRow>(std::index_sequence<kRow...>) {
    return std::array{LoopOfRow<kRow>...};
  }(std::make_index_sequence<std::size(kFunctions)>());
  return kByRow[&RowOf(kind) - kFunctions](dtype);
}

absl::Status CpuElementwise::Map(const MapCall& call, const MutableView& out) {
  const size_t arity = call.operands.size();
  const FunctionLoop loop = FunctionLoopFor(call.kind, call.dtype());
  Casts casts[3];
  absl::InlinedVector<const Layout*, 4> layouts = {&out.layout};
  for (size_t i = 0; i < arity; ++i) {
    const DType taken = call.IsCondition(i) ? DType::kBool : call.dtype();
    casts[i].Add(call.operands[i].dtype, taken);
    casts[i].Add(taken, ComputingDType(taken));
    layouts.push_back(&call.operands[i].layout);
  }
  const DType computed = ComputedDType(call.kind, out.dtype);
  const CastLoop narrow = computed == out.dtype ? nullptr : CastLoopFor(computed, out.dtype);
  alignas(16) std::byte results[kChunk * 4];

  const LoopNest nest = PlanLoops(layouts);
  const int inner = nest.rank - 1;
  ForEachRun<LoopNest::kMaxOperands>(nest, [&](const auto& at) {
    for (int64_t done = 0; done < nest.extents[inner]; done += kChunk) {
      const int64_t count = std::min(kChunk, nest.extents[inner] - done);
      const auto line = [&]<typename Byte>(const BasicView<Byte>& view, size_t i) {
        const int64_t step = nest.strides[i][inner];
        return Line<Byte>{view.base + (at[i] + done * step) * view.dtype.size(), step};
      };
      Input in[3] = {};
      for (size_t i = 0; i < arity; ++i) in[i] = casts[i].Run(line(call.operands[i], i + 1), count);
      loop(in, narrow == nullptr ? line(out, 0) : Output{results, 1}, count);
      if (narrow != nullptr) narrow({results, 1}, line(out, 0), count);
    }
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
