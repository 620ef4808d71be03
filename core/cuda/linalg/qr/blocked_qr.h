// Householder's QR of large real matrices of any shape, and of batches of them.
#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// The numbers that decide the speed. They come from a model of an H100.
struct QrTuning {
  // The most blocks of a cluster that share a panel, if the GPU has as many. 1 means no clusters.
  int cluster = 16;
  // Up to this many matrices those blocks have 4 warps rather than 8, which shortens a step.
  int64_t most_for_small_blocks = 4;
  // For each multiprocessor: the blocks of a panel's update, and cuBLAS's tiles of V^T A.
  int update_blocks = 4;
  int product_tiles = 2;
  // V^T A is split along its sums to make that many tiles, but into no shorter parts than this.
  int64_t shortest_part = 1024;
  // The reflectors that cuBLAS applies at once, a multiple of 32. Twice as many while more columns
  // than `most_for_narrow_blocks` remain.
  int64_t block = 128;
  int64_t most_for_narrow_blocks = 4096;
  // Once the batch has no more elements left than this, each panel updates all of them itself.
  int64_t most_for_one_level = 3 << 20;
  // From this many reflectors on, a block's panels run beside the update by the block before.
  int64_t fewest_to_look_ahead = 4096;
};

// Whether the server gives these factors, or Q's product with this many columns, to the two below.
bool PrefersBlockedQr(const Factors& factors);
bool PrefersQInPanels(const Factors& qr, int64_t columns);

// As LinalgPrimitives::Factor. The factors are column-major and have no `extra`. With 128 rows or
// more, the workspace is within 0.6 of the matrices and 5 MB; for large squares it is far less.
absl::Status FactorBlockedQr(CudaStream& stream, const View& a, Factors& factors,
                             const QrTuning& tuning = {});

// As LinalgPrimitives::ApplyQ, for any column-major factors. Meant for few columns.
absl::Status ApplyQInPanels(CudaStream& stream, const Factors& qr, bool transpose,
                            const MutableView& x, const QrTuning& tuning = {});

}  // namespace linalgd::core
