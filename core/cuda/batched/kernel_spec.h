// Instances of the kernel templates in core/cuda/batched/*, and how each is launched.
#pragma once

#include <array>
#include <compare>
#include <string>

#include "core/array/dtype.h"
#include "core/cuda/batched/args.h"
#include "core/cuda/jit/kernel_source.h"

namespace linalgd::core::batched {

struct KernelSpec {
  // Where a template is defined, and how to name an instance of it.
  struct Family {
    const char* source;   // core/cuda/batched/SOURCE.cuh
    const char* pattern;  // $0 is the element type, $1 the warps, and $2 on are the `arguments`.
  };

  // Made once for each spec, since that takes longer than a launch. The specs are a finite set.
  const KernelSource& Source() const;

  auto operator<=>(const KernelSpec&) const = default;

  const Family* family = nullptr;
  DType::Kind element = DType::kF32;
  std::array<int, 4> arguments = {};
  int warps = 1;  // In a block.
  // The blocks that a multiprocessor must be able to hold, which limits a thread's registers.
  // 0 leaves it to the compiler.
  int resident_blocks = 0;
  int dynamic_shared_bytes = 0;
  int matrices_per_block = 1;
  int rhs_per_block = 1;
  // Whether the input may have any strides. If not, it is contiguous and aligned to 16 bytes.
  bool strided_input = false;
  bool column_major_output = false;
};

// What a solve's kernel must know besides the size.
struct SolveForm {
  System system = System::kLu;
  bool column_major = false;
};

// Matrices in registers, each shared by a `group` of threads: a power of two up to 32.
// An LU whose pivot rows go `through_shared` memory needs n to be a multiple of 4. LU and Cholesky
// take complex numbers too.
KernelSpec SmallLu(DType dtype, int n, int group, bool through_shared = false);
KernelSpec SmallCholesky(DType dtype, int n, int group);
KernelSpec SmallQr(DType dtype, int rows, int columns, int group);
// For larger squares, with a `group` of 8 or more.
KernelSpec RolledQr(DType dtype, int n, int group);
// For one right-hand side, and for several.
KernelSpec SmallSolve(DType dtype, const SolveForm& form, int n, int group);
KernelSpec ColumnSolve(DType dtype, const SolveForm& form, int n, int group);

// Least squares with right-hand sides in the registers of a `group` of threads.
KernelSpec QrSolve(DType dtype, int rhs_per_block, int rows, int group);

// Matrices in shared memory, each shared by a `group` of 8 to 32 threads, or by a warp. Two
// instances at most serve 8 sizes. An LU has at most 128 rows.
KernelSpec SharedLu(DType dtype, int n, int group);
KernelSpec SharedCholesky(DType dtype, int n);

// A block per matrix, with threads of at most `registers`. One instance serves 32 sizes.
KernelSpec TiledLu(DType dtype, int n, int registers);
KernelSpec TiledCholesky(DType dtype, int n, int registers);
KernelSpec TiledSolve(DType dtype, const SolveForm& form, int rhs_per_block, int n, int registers);

// A warp per matrix and 32 right-hand sides. One instance serves every size.
KernelSpec WideSolve(DType dtype, const SolveForm& form);

// A thread per column, or per two above order 64. One instance serves 8 sizes.
KernelSpec Rcond(DType dtype, Product product, int n);

// A block per matrix, which holds `panel` columns at a time, a power of two up to 32. A thread
// holds at most `height` elements, a multiple of 4.
KernelSpec PanelQr(DType dtype, int rows, int panel, int height);

}  // namespace linalgd::core::batched
