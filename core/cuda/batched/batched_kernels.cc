#include "core/cuda/batched/batched_kernels.h"

#include <cstdint>
#include <optional>

#include "core/array/status_macros.h"
#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/jit/jit.h"

namespace linalgd::core {
namespace {

using batched::KernelSpec;

bool IsContiguousAndAligned(const View& a) {
  return a.layout.IsContiguous() && reinterpret_cast<uintptr_t>(a.data()) % 16 == 0;
}

class CompiledKernels final : public BatchedKernels {
 public:
  explicit CompiledKernels(const cudaDeviceProp& gpu) : launcher_(gpu) {}

  absl::StatusOr<bool> Factor(Stream& stream, cudaStream_t queue, const View& a, double tolerance,
                              Factors& factors) override {
    const std::optional<KernelSpec> spec = batched::ChooseFactorKernel(factors);
    if (!spec || !launcher_.CanRun(*spec)) return false;
    View input = a;
    if (!spec->strided_input && !IsContiguousAndAligned(a)) {
      const MutableView staged{factors.packed.data(), a.dtype, Layout::Contiguous(a.shape())};
      LINALGD_RETURN_IF_ERROR(stream.Copy(a, staged));
      input = staged;
    }
    factors.column_major = spec->column_major_output;
    const batched::FactorArgs args{.a = input.data(),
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
                                   .tolerance = tolerance};
    LINALGD_RETURN_IF_ERROR(launcher_.Launch(*spec, args, queue));
    return true;
  }

  absl::StatusOr<bool> FusedSolve(Stream& /*stream*/, cudaStream_t queue, const Factors& factors,
                                  bool transpose, const View& b, const MutableView& x) override {
    const int64_t rhs = x.shape()[2];
    const std::optional<KernelSpec> spec = batched::ChooseSolveKernel(factors, transpose, rhs);
    if (!spec || !launcher_.CanRun(*spec)) return false;
    const batched::SolveArgs args{.packed = factors.packed.data(),
                                  .permutation = factors.permutation.as<int>(),
                                  .tau = factors.tau.data(),
                                  .b = b.data(),
                                  .x = x.data(),
                                  .count = factors.count,
                                  .rhs = rhs,
                                  .equations = static_cast<int>(factors.rows),
                                  .n = static_cast<int>(factors.columns)};
    LINALGD_RETURN_IF_ERROR(launcher_.Launch(*spec, args, queue));
    return true;
  }

 private:
  batched::Launcher launcher_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BatchedKernels>> NewBatchedKernels(const cudaDeviceProp& gpu) {
  return std::make_unique<CompiledKernels>(gpu);
}

}  // namespace linalgd::core
