#include <algorithm>
#include <cstring>

#include "core/array/loop_nest.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {
namespace {

// Calls `move(in_block, in_rows, bytes)` with the byte positions of matching pieces of each moved
// block and of its row, row by row.
template <typename Move>
void ForEachPiece(const View& block, const View& offsets, Move move) {
  const Layout row = Layout::Contiguous(block.shape());
  const LoopNest nest = PlanLoops({&row, &block.layout});
  const int64_t length = nest.extents[nest.rank - 1];
  const int64_t step = nest.strides[1][nest.rank - 1];
  const int64_t together = step == 1 ? length : 1;
  const int64_t size = block.dtype.size();
  const int64_t row_count = row.count();
  for (int64_t i = 0; i < offsets.shape()[0]; ++i) {
    const int64_t offset = reinterpret_cast<const int64_t*>(offsets.data())[i];
    ForEachRun(nest, [&](const auto& at) {
      for (int64_t j = 0; j < length; j += together) {
        move((offset + at[1] + j * step) * size, (i * row_count + at[0] + j) * size,
             together * size);
      }
    });
  }
}

}  // namespace

absl::Status CpuIndexing::AddOffsets(const View& indices, int64_t extent, int64_t stride,
                                     const MutableView& offsets, std::byte* fault) {
  const LoopNest nest = PlanLoops({&offsets.layout, &indices.layout});
  const int inner = nest.rank - 1;
  const int64_t count = offsets.layout.count();
  auto& from_end = *reinterpret_cast<int64_t*>(fault);
  ForEachRun(nest, [&](const auto& at) {
    for (int64_t i = 0; i < nest.extents[inner]; ++i) {
      int64_t index =
          reinterpret_cast<const int64_t*>(indices.base)[at[1] + i * nest.strides[1][inner]];
      if (index < 0 && indices.dtype == DType::kI64) index += extent;
      if (index >= 0 && index < extent) {
        reinterpret_cast<int64_t*>(offsets.base)[at[0] + i] += index * stride;
      } else {
        from_end = std::max(from_end, count - (at[0] + i - offsets.layout.offset));
      }
    }
  });
  return absl::OkStatus();
}

absl::Status CpuIndexing::Gather(const View& block, const View& offsets, const MutableView& out) {
  ForEachPiece(block, offsets, [&](int64_t in_block, int64_t in_rows, int64_t bytes) {
    std::memcpy(out.data() + in_rows, block.base + in_block, bytes);
  });
  return absl::OkStatus();
}

absl::Status CpuIndexing::Scatter(const View& values, const View& offsets,
                                  const MutableView& block) {
  ForEachPiece(block, offsets, [&](int64_t in_block, int64_t in_rows, int64_t bytes) {
    std::memcpy(block.base + in_block, values.data() + in_rows, bytes);
  });
  return absl::OkStatus();
}

absl::Status CpuIndexing::Compress(const View& mask, const std::optional<View>& x,
                                   const MutableView& out, std::byte* found) {
  const int64_t size = out.dtype.size();
  int64_t count = 0;
  for (int64_t i = 0; i < mask.shape()[0]; ++i) {
    if (mask.data()[i] == std::byte{0}) continue;
    if (count < out.shape()[0]) {
      std::memcpy(out.data() + count * size,
                  x ? static_cast<const void*>(x->data() + i * size) : &i, size);
    }
    ++count;
  }
  std::memcpy(found, &count, sizeof(count));
  return absl::OkStatus();
}

}  // namespace linalgd::core
