// The sources of the kernels in this folder, which are compiled at first use for each function and
// each combination of dtypes.
#pragma once

#include <optional>

#include "absl/types/span.h"
#include "core/cuda/jit/kernel_source.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// Its argument is an ElementwisePlan.
struct MapKernel {
  KernelSource source;
  int threads;
  int per_block;  // Indices of the plan.
};

// Casts the inputs to `taken`, and applies `kind` if there is one. An index of the plan stands for
// `pack` elements.
MapKernel MapKernelFor(std::optional<MapKind> kind, DType taken, absl::Span<const View> inputs,
                       DType out, int pack);

// Its argument is a FoldArgs. The second pass reads the first one's partials.
enum class FoldInput { kElements, kPacks, kPartials };
KernelSource FoldSource(ReduceKind kind, DType in, DType out, FoldInput input);

// Its argument is a ScanArgs. A block takes a tile of a row, of `rounds` packs for each thread, or
// with 0 a thread takes a whole line.
KernelSource ScanSource(ReduceKind kind, DType in, DType out, int rounds);

// Its argument is a CompressArgs.
KernelSource CompressSource(int64_t element_size, bool places);

}  // namespace linalgd::core
