// Plans fill, scal, copy and map: which loops, and how wide their steps.

#include "core/cuda/ops/elementwise.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/array/type_rule.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/ops/compiled/sources.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/fill.h"
#include "core/cuda/ops/fused/plans.h"
#include "core/cuda/ops/fused/sources.h"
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
  absl::InlinedVector<const std::byte*, 3> in;
  Loops::PerOperand sizes = {};  // Of `out`, and then of the inputs.
  int64_t least_pack = 1;

  int operands() const { return static_cast<int>(in.size()) + 1; }
  int64_t size(int operand) const { return sizes[operand]; }
  // In elements.
  int64_t pack() const {
    return std::max(ElementwisePlan::kPackBytes / std::ranges::max(sizes), least_pack);
  }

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
      const bool whole =
          inner.strides[i] == size(i) &&
          loops.RunAlignment(i) >= std::min<int64_t>(pack() * size(i), ElementwisePlan::kPackBytes);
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

Pass PassOver(const MutableView& out, absl::Span<const View> inputs) {
  Pass pass = {.out = out.base, .sizes = {out.dtype.size()}};
  absl::InlinedVector<Loops::Operand, 4> operands = {{&out.layout, out.dtype.size()}};
  for (const View& input : inputs) {
    pass.sizes[operands.size()] = input.dtype.size();
    pass.in.push_back(input.base);
    operands.push_back({&input.layout, input.dtype.size()});
  }
  pass.loops = Loops::Over(operands);
  return pass;
}

absl::Status StatusOf(cudaError_t error, const char* name) { return CudaStatus(error, name); }
absl::Status StatusOf(absl::Status status, const char* /*name*/) { return status; }

// Calls `launch` with plans that cover `pass`, in packs wherever the alignment allows.
absl::Status Run(const Pass& pass, const char* name, const auto& launch) {
  if (pass.CanPack()) return StatusOf(launch(pass.Plan(true)), name);
  if (pass.loops.count() >= kFewestToPeel && pass.loops.axes[0].extent >= kShortestRunToPeel) {
    const int64_t length = pass.loops.axes[0].extent;
    const int64_t head = -(pass.loops.offsets[0] / pass.size(0)) & (pass.pack() - 1);
    const int64_t tail = (length - head) % pass.pack();
    const Pass body = pass.Part(head, length - head - tail);
    if (body.CanPack()) {
      for (const Pass& end : {pass.Part(0, head), pass.Part(length - tail, tail)}) {
        if (end.loops.count() > 0) LINALGD_RETURN_IF_ERROR(StatusOf(launch(end.Plan(false)), name));
      }
      return StatusOf(launch(body.Plan(true)), name);
    }
  }
  return StatusOf(launch(pass.Plan(false)), name);
}

// If the source is contiguous along another axis than the destination, and tiles would be filled
// well enough.
std::optional<kernels::TransposePlan> AsTranspose(const Pass& pass) {
  Loops rest = pass.loops;
  const Loops::Axis across = rest.axes[0];
  if (across.strides[0] != pass.size(0) || across.strides[1] == pass.size(1)) return std::nullopt;
  const auto found = std::find_if(rest.axes.begin() + 1, rest.axes.end(), [&](const auto& axis) {
    return axis.strides[1] == pass.size(1);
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

// Runs a map through a kernel of its own. Without a `kind` it is a cast to `taken`.
absl::Status RunCompiled(CudaStream& stream, std::optional<MapKind> kind, DType taken,
                         absl::Span<const View> inputs, const MutableView& out) {
  Pass pass = PassOver(out, inputs);
  // Packs of two would move booleans two bytes at a time.
  pass.least_pack =
      std::ranges::max(pass.sizes) == 8 && out.dtype.size() + inputs[0].dtype.size() < 16 ? 4 : 1;
  return Run(pass, "map", [&](ElementwisePlan plan) {
    const int pack = plan.packed ? static_cast<int>(pass.pack()) : 1;
    const MapKernel kernel = MapKernelFor(kind, taken, inputs, out.dtype, pack);
    return stream.gpu().jit->Launch(kernel.source, kernels::CeilDiv(plan.count, kernel.per_block),
                                    kernel.threads, &plan, stream.queue());
  });
}

bool IsCommon(const MapCall& call) {
  const DType dtype = call.dtype();
  return dtype.is_float() && std::ranges::count(kernels::kCommonFunctions, call.kind) > 0 &&
         std::ranges::all_of(call.operands, [&](const View& x) { return x.dtype == dtype; });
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
    return Run(PassOver(x, {x}), "scal", [&](const ElementwisePlan& plan) {
      return kernels::LaunchScal<T>(stream_.queue(), plan, alpha);
    });
  });
}

absl::Status CudaElementwise::Map(const MapCall& call, const MutableView& out) {
  if (!IsCommon(call)) return RunCompiled(stream_, call.kind, call.dtype(), call.operands, out);
  return VisitFloat(out.dtype, [&]<typename T>(T) {
    return Run(PassOver(out, call.operands), "map", [&](ElementwisePlan plan) {
      plan.early = stream_.gpu().largest_cluster > 0;
      return kernels::LaunchMap<T>(stream_.queue(), plan, call.kind);
    });
  });
}

absl::Status CudaElementwise::Evaluate(const Expression& expression, absl::Span<const View> inputs,
                                       const MutableView& out,
                                       absl::Span<const MutableView> extras) {
  FusedMapPlan plan = PlanFusedMap(expression, inputs, out, extras);
  return stream_.gpu().jit->Launch(FusedMapSource(expression, plan.pack, plan.rank), plan.blocks,
                                   kernels::FusedMapArgs::kThreads, &plan.args, stream_.queue());
}

absl::Status CudaElementwise::Copy(const View& source, const MutableView& destination) {
  Pass pass = PassOver(destination, {source});
  const DType from = source.dtype;
  const DType to = destination.dtype;
  if (from == to) {
    const int word = static_cast<int>(PowerOfTwoIn(to.size(), 8));
    pass.loops.SplitElements(to.size(), word, 2);
    pass.sizes = {word, word};
    if (const std::optional<kernels::TransposePlan> plan = AsTranspose(pass)) {
      return CudaStatus(kernels::LaunchTranspose(stream_.queue(), *plan, word), "copy");
    }
    return Run(pass, "copy", [&](const ElementwisePlan& plan) {
      return kernels::LaunchMove(stream_.queue(), plan, word);
    });
  }
  if (!Takes({TypeRule::kReals}, from) || !Takes({TypeRule::kReals}, to)) {
    return RunCompiled(stream_, std::nullopt, to, {source}, destination);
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
