// Plans fill, scal, copy and map: which loops, and how wide their steps.

#include "core/cuda/ops/elementwise.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/fill.h"
#include "core/cuda/ops/loops.h"
#include "core/cuda/ops/transpose.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core {
namespace {

using kernels::ElementwisePlan;

// Below this many elements, a launch of its own for each ragged end costs more than packs save.
constexpr int64_t kFewestToPeel = 1 << 20;
constexpr int64_t kShortestRunToPeel = 1024;

struct Pass {
  Loops loops;
  std::byte* out = nullptr;
  std::array<const std::byte*, 2> in = {};
  int64_t out_size = 0;
  int64_t in_size = 0;

  int operands() const { return in[1] == nullptr ? 2 : 3; }
  int64_t size(int operand) const { return operand == 0 ? out_size : in_size; }
  int64_t pack() const { return ElementwisePlan::kPackBytes / std::max(out_size, in_size); }

  // With `count` steps of the innermost loop, from `first`.
  Pass Part(int64_t first, int64_t count) const {
    Pass part = *this;
    for (int i = 0; i < operands(); ++i) part.loops.offsets[i] += first * loops.axes[0].strides[i];
    part.loops.axes[0].extent = count;
    return part;
  }

  bool CanPack() const {
    const Loops::Axis& inner = loops.axes[0];
    for (int i = 0; i < operands(); ++i) {
      const bool whole = inner.strides[i] == size(i) && loops.RunAlignment(i) >= pack() * size(i);
      if (!whole && inner.strides[i] != 0) return false;
    }
    return inner.extent % pack() == 0;
  }

  ElementwisePlan Plan(bool packed) const {
    ElementwisePlan plan = {.out = out + loops.offsets[0], .packed = packed};
    for (int i = 1; i < operands(); ++i) {
      plan.in[i - 1] = in[i - 1] + loops.offsets[i];
      plan.repeats[i - 1] = loops.axes[0].strides[i] == 0;
    }
    Loops steps = loops;
    if (packed) {
      steps.axes[0].extent /= pack();
      for (int64_t& stride : steps.axes[0].strides) stride *= pack();
    }
    plan.indexer = steps.ToIndexer();
    plan.count = steps.count();
    return plan;
  }
};

Pass PassOver(const MutableView& out, const View& a, const View* b = nullptr) {
  const Loops::Operand written = {&out.layout, out.dtype.size()};
  const Loops::Operand read = {&a.layout, a.dtype.size()};
  return {b == nullptr ? Loops::Over({written, read})
                       : Loops::Over({written, read, {&b->layout, read.size}}),
          out.base,
          {a.base, b == nullptr ? nullptr : b->base},
          written.size,
          read.size};
}

// Calls `launch` with plans that cover `pass`, in packs wherever the alignment allows.
absl::Status Run(const Pass& pass, const char* name, const auto& launch) {
  if (pass.CanPack()) return CudaStatus(launch(pass.Plan(true)), name);
  if (pass.loops.count() >= kFewestToPeel && pass.loops.axes[0].extent >= kShortestRunToPeel) {
    const int64_t length = pass.loops.axes[0].extent;
    const int64_t head = -(pass.loops.offsets[0] / pass.out_size) & (pass.pack() - 1);
    const int64_t tail = (length - head) % pass.pack();
    const Pass body = pass.Part(head, length - head - tail);
    if (body.CanPack()) {
      for (const Pass& end : {pass.Part(0, head), pass.Part(length - tail, tail)}) {
        if (end.loops.count() > 0)
          LINALGD_RETURN_IF_ERROR(CudaStatus(launch(end.Plan(false)), name));
      }
      return CudaStatus(launch(body.Plan(true)), name);
    }
  }
  return CudaStatus(launch(pass.Plan(false)), name);
}

// If the source is contiguous along another axis than the destination, and tiles would be filled
// well enough.
std::optional<kernels::TransposePlan> AsTranspose(const Pass& pass) {
  Loops rest = pass.loops;
  const Loops::Axis across = rest.axes[0];
  if (across.strides[0] != pass.out_size || across.strides[1] == pass.in_size) return std::nullopt;
  const auto found = std::find_if(rest.axes.begin() + 1, rest.axes.end(), [&](const auto& axis) {
    return axis.strides[1] == pass.in_size;
  });
  if (found == rest.axes.end()) return std::nullopt;
  const Loops::Axis down = *found;
  if (std::min<int64_t>(down.extent, 32) * std::min<int64_t>(across.extent, 32) < 256) {
    return std::nullopt;
  }
  rest.axes.erase(found);
  rest.axes.erase(rest.axes.begin());
  return kernels::TransposePlan{.out = pass.out + rest.offsets[0],
                                .in = pass.in[0] + rest.offsets[1],
                                .rows = down.extent,
                                .columns = across.extent,
                                .out_pitch = down.strides[0],
                                .in_pitch = across.strides[1],
                                .matrices = rest.ToIndexer(),
                                .count = rest.count()};
}

}  // namespace

absl::Status CudaElementwise::Fill(const MutableView& x, const std::byte* element) {
  constexpr int64_t kSlot = kernels::FillPlan::kSlot;
  const int64_t size = x.dtype.size();
  Loops loops = Loops::Over({{&x.layout, size}});
  if (loops.axes[0].strides[0] != size) loops.axes.insert(loops.axes.begin(), {1, {size}});
  const int64_t alignment = loops.RunAlignment(0);

  kernels::FillPlan plan = {.first = x.base + loops.offsets[0]};
  plan.run_bytes = loops.axes[0].extent * size;
  loops.axes.erase(loops.axes.begin());
  plan.runs = loops.ToIndexer();
  plan.run_count = loops.count();
  plan.slots_per_run =
      kernels::Divisor(kernels::CeilDiv(kSlot - alignment + plan.run_bytes, kSlot));
  plan.grain = static_cast<int>(PowerOfTwoIn(plan.run_bytes | alignment, 8));
  plan.period = kernels::Divisor(size);
  for (int64_t i = 0; i < size + kSlot; ++i) plan.pattern[i] = element[i % size];
  return CudaStatus(kernels::LaunchFill(stream_.queue(), plan), "fill");
}

absl::Status CudaElementwise::Scal(const MutableView& x, double alpha) {
  return VisitFloat(x.dtype, [&]<typename T>(T) {
    return Run(PassOver(x, x), "scal", [&](const ElementwisePlan& plan) {
      return kernels::LaunchScal<T>(stream_.queue(), plan, alpha);
    });
  });
}

absl::Status CudaElementwise::Map(MapKind kind, const View& a, const View& b,
                                  const MutableView& out) {
  return VisitFloat(out.dtype, [&]<typename T>(T) {
    return Run(PassOver(out, a, IsBinary(kind) ? &b : nullptr), "map",
               [&](const ElementwisePlan& plan) {
                 return kernels::LaunchMap<T>(stream_.queue(), plan, kind);
               });
  });
}

absl::Status CudaElementwise::Copy(const View& source, const MutableView& destination) {
  Pass pass = PassOver(destination, source);
  const DType from = source.dtype;
  const DType to = destination.dtype;
  if (from == to) {
    const int word = static_cast<int>(PowerOfTwoIn(to.size(), 8));
    pass.loops.SplitElements(to.size(), word, 2);
    pass.out_size = pass.in_size = word;
    if (const std::optional<kernels::TransposePlan> plan = AsTranspose(pass)) {
      return CudaStatus(kernels::LaunchTranspose(stream_.queue(), *plan, word), "copy");
    }
    return Run(pass, "copy", [&](const ElementwisePlan& plan) {
      return kernels::LaunchMove(stream_.queue(), plan, word);
    });
  }
  const bool widen = from == DType::kF32 && to == DType::kF64;
  if (widen || (from == DType::kF64 && to == DType::kF32)) {
    return Run(pass, "cast", [&](const ElementwisePlan& plan) {
      return kernels::LaunchFloatCast(stream_.queue(), plan, widen);
    });
  }
  return CudaStatus(
      kernels::LaunchCast(stream_.queue(), pass.Plan(false), FormatOf(from), FormatOf(to)), "cast");
}

}  // namespace linalgd::core
