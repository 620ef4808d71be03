// Plans gathers, scatters and masks.

#include <algorithm>

#include "core/cuda/jit/jit.h"
#include "core/cuda/ops/compiled/sources.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/index/gather.h"
#include "core/cuda/ops/loops.h"
#include "core/cuda/ops/tiles.h"

namespace linalgd::core {
namespace {

// The kernel writes the side that the direction says, which is writable.
absl::Status MoveRows(CudaStream& stream, const View& block, const View& offsets, const View& rows,
                      const int64_t* order) {
  const int64_t size = block.dtype.size();
  const int word = static_cast<int>(PowerOfTwoIn(size, 8));
  const Layout row = Layout::Contiguous(block.shape());
  Loops loops = Loops::Over({{&row, size}, {&block.layout, size}});
  loops.SplitElements(size, word, 2);
  const kernels::GatherPlan plan = {.block = const_cast<std::byte*>(block.base) + loops.offsets[1],
                                    .rows = const_cast<std::byte*>(rows.data()),
                                    .offsets = reinterpret_cast<const int64_t*>(offsets.data()),
                                    .order = order,
                                    .count = offsets.shape()[0],
                                    .element_bytes = size,
                                    .row_words = kernels::Divisor(loops.count()),
                                    .indexer = loops.ToIndexer()};
  return CudaStatus(kernels::LaunchGather(stream.queue(), plan, word), "indexing");
}

}  // namespace

absl::Status CudaIndexing::AddOffsets(const View& indices, int64_t extent, int64_t stride,
                                      const MutableView& offsets, std::byte* fault) {
  const Loops loops = Loops::Over({{&offsets.layout, 1}, {&indices.layout, 1}});
  const kernels::OffsetsPlan plan = {
      .indices = reinterpret_cast<const int64_t*>(indices.base) + loops.offsets[1],
      .is_signed = indices.dtype == DType::kI64,
      .indexer = loops.ToIndexer(),
      .count = loops.count(),
      .extent = extent,
      .stride = stride,
      .offsets = reinterpret_cast<int64_t*>(offsets.data()),
      .fault = reinterpret_cast<int64_t*>(fault)};
  return CudaStatus(kernels::LaunchAddOffsets(stream_.queue(), plan), "indexing");
}

absl::Status CudaIndexing::Gather(const View& block, const View& offsets, const MutableView& out) {
  return MoveRows(stream_, block, offsets, out, nullptr);
}

// A stable sort brings the rows of one offset together, with the last at their end.
absl::Status CudaIndexing::Scatter(const View& values, const View& offsets,
                                   const MutableView& block) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer order, Sort(stream_, offsets, 0, {.indices = true}));
  return MoveRows(stream_, block, offsets, values,
                  reinterpret_cast<const int64_t*>(order.view().data()));
}

absl::Status CudaIndexing::Compress(const View& mask, const std::optional<View>& x,
                                    const MutableView& out, std::byte* found) {
  using kernels::Tiles;
  kernels::CompressArgs args = {.mask = reinterpret_cast<const uint8_t*>(mask.data()),
                                .in = x ? x->data() : nullptr,
                                .out = out.data(),
                                .length = mask.shape()[0],
                                .room = out.shape()[0],
                                .found = reinterpret_cast<int64_t*>(found)};
  const int64_t size = out.dtype.size();
  const int64_t tiles =
      kernels::CeilDiv(args.length, Tiles::kThreads * kernels::CompressArgs::kRounds);
  Memory held;
  LINALGD_ASSIGN_OR_RETURN(args.tiles, NewTiles(stream_, tiles, held));
  return stream_.gpu().jit->Launch(CompressSource(size, !x), tiles, Tiles::kThreads, &args,
                                   stream_.queue());
}

}  // namespace linalgd::core
