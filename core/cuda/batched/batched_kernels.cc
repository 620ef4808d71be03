#include "core/cuda/batched/batched_kernels.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/array/status_macros.h"
#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/runtime/indexer.h"
#include "core/ops/elementwise.h"

namespace linalgd::core::batched {
namespace {

using kernels::CeilDiv;

bool IsContiguousAndAligned(const View& a) {
  return a.layout.IsContiguous() && reinterpret_cast<uintptr_t>(a.data()) % 16 == 0;
}

bool CanRun(const CudaStream& stream, const std::optional<KernelSpec>& spec) {
  return spec && stream.gpu().jit->CanRun(spec->dynamic_shared_bytes);
}

absl::Status Launch(const CudaStream& stream, const KernelSpec& spec, dim3 grid, void* args) {
  return stream.gpu().jit->Launch(spec.Source(), grid, spec.warps * kWarpSize, args,
                                  stream.queue());
}

}  // namespace

absl::StatusOr<bool> Factor(CudaStream& stream, const View& a, Factors& factors) {
  const std::optional<KernelSpec> spec = ChooseFactorKernel(factors);
  if (!CanRun(stream, spec)) return false;
  View input = a;
  if (!spec->strided_input && !IsContiguousAndAligned(a)) {
    const MutableView staged{factors.packed.data(), a.dtype, Layout::Contiguous(a.shape())};
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(a, staged));
    input = staged;
  }
  factors.column_major = spec->column_major_output;
  FactorArgs args{.a = input.data(),
                  .batch_stride = input.layout.strides[0],
                  .row_stride = input.layout.strides[1],
                  .column_stride = input.layout.strides[2],
                  .packed = factors.packed.data(),
                  .permutation = factors.permutation.as<int>(),
                  .tau = factors.tau.data(),
                  .info = factors.info.as<int>(),
                  .count = factors.count,
                  .rows = static_cast<int>(factors.rows),
                  .columns = static_cast<int>(factors.columns),
                  .tolerance = factors.tolerance};
  LINALGD_RETURN_IF_ERROR(
      Launch(stream, *spec, CeilDiv(args.count, spec->matrices_per_block), &args));
  return true;
}

absl::StatusOr<bool> FusedSolve(CudaStream& stream, const Factors& factors, bool transpose,
                                const View& b, const MutableView& x) {
  const int64_t rhs = x.shape()[2];
  const std::optional<KernelSpec> spec = ChooseSolveKernel(factors, transpose, rhs);
  if (!CanRun(stream, spec)) return false;
  SolveArgs args{.packed = factors.packed.data(),
                 .permutation = factors.permutation.as<int>(),
                 .tau = factors.tau.data(),
                 .b = b.data(),
                 .x = x.data(),
                 .count = factors.count,
                 .rhs = rhs,
                 .equations = static_cast<int>(factors.rows),
                 .n = static_cast<int>(factors.columns)};
  // A block reuses its factors from one right-hand side to the next, so those are shared out only
  // as far as it takes to fill the GPU.
  const int64_t blocks = CeilDiv(args.count, spec->matrices_per_block);
  const int64_t shares =
      std::min(CeilDiv(rhs, spec->rhs_per_block),
               CeilDiv(64 * stream.gpu().properties.multiProcessorCount, blocks * spec->warps));
  LINALGD_RETURN_IF_ERROR(Launch(stream, *spec, dim3(blocks, shares), &args));
  return true;
}

absl::StatusOr<bool> FusedRcond(CudaStream& stream, const Factors& factors,
                                const MutableView& out) {
  const std::optional<KernelSpec> spec = ChooseRcondKernel(factors);
  if (!CanRun(stream, spec)) return false;
  const Shape strides = factors.packed_view().layout.strides;
  RcondArgs args{.packed = factors.packed.data(),
                 .batch_stride = strides[0],
                 .row_stride = strides[1],
                 .column_stride = strides[2],
                 .info = factors.info.as<int>(),
                 .out = out.data(),
                 .count = factors.count,
                 .n = static_cast<int>(factors.columns)};
  LINALGD_RETURN_IF_ERROR(
      Launch(stream, *spec, CeilDiv(args.count, spec->matrices_per_block), &args));
  return true;
}

}  // namespace linalgd::core::batched
