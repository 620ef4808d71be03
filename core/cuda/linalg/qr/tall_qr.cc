#include "core/cuda/linalg/qr/tall_qr.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"
#include "core/runtime/buffer.h"

namespace linalgd::core {
namespace {

constexpr int64_t kFewestRows = 16384;
constexpr int64_t kMostColumns = 128;

// At least eight times the columns, so the levels above the first add a seventh to the memory.
constexpr int64_t kBlockRows = 1024;

struct Tree final : Factors::Extra {
  absl::StatusOr<std::unique_ptr<Extra>> CopyOver(const Bridge& bridge) const override {
    auto copy = std::make_unique<Tree>();
    LINALGD_ASSIGN_OR_RETURN(copy->blocks, blocks.CopyOver(bridge));
    LINALGD_ASSIGN_OR_RETURN(copy->stack, stack.CopyOver(bridge));
    return copy;
  }

  Factors blocks;
  // Of the blocks' triangles, followed by the rows that made no whole block.
  Factors stack;
};

absl::StatusOr<Factors> AllocateQr(Stream& stream, DType dtype, const Shape& shape, Memory packed) {
  Factors f = {Method::kQr, dtype, shape[0], shape[1], shape[2], std::move(packed)};
  LINALGD_RETURN_IF_ERROR(f.Allocate(stream));
  return f;
}

// `count` blocks of `height` rows from the top of `matrix` [1, rows, columns].
template <typename Byte>
BasicView<Byte> Blocks(const BasicView<Byte>& matrix, int64_t count, int64_t height) {
  const Shape& strides = matrix.layout.strides;
  return matrix.With({matrix.layout.offset,
                      {count, height, matrix.shape()[2]},
                      {height * strides[1], strides[1], strides[2]}});
}

template <typename Byte>
BasicView<Byte> LastRows(const BasicView<Byte>& matrices, int64_t count) {
  return Rows(matrices, matrices.shape()[1] - count, count);
}

Triangle TriangleOf(const Factors& qr) { return {Rows(qr.packed_view(), 0, qr.columns)}; }

}  // namespace

bool IsTallQr(const Factors& factors) {
  return !factors.dtype.is_complex() && factors.count == 1 && factors.rows >= kFewestRows &&
         factors.columns <= kMostColumns;
}

absl::Status FactorTall(CudaStream& stream, const View& a, Factors& factors) {
  const DType dtype = factors.dtype;
  const int64_t n = factors.columns;
  const int64_t count = factors.rows / kBlockRows;
  const int64_t spare = factors.rows % kBlockRows;
  auto tree = std::make_unique<Tree>();
  const View blocks = Blocks(a, count, kBlockRows);
  LINALGD_ASSIGN_OR_RETURN(tree->blocks,
                           AllocateQr(stream, dtype, blocks.shape(), std::move(factors.packed)));
  LINALGD_RETURN_IF_ERROR(stream.linalg().Factor(blocks, tree->blocks));

  const Shape shape = {1, count * n + spare, n};
  LINALGD_ASSIGN_OR_RETURN(const Buffer stack, Buffer::Uninitialized(stream, {dtype, shape}));
  LINALGD_RETURN_IF_ERROR(
      stream.linalg().CopyTriangle(TriangleOf(tree->blocks), Blocks(stack.view(), count, n)));
  if (spare > 0) {
    LINALGD_RETURN_IF_ERROR(
        stream.elementwise().Copy(LastRows(a, spare), LastRows(stack.view(), spare)));
  }
  LINALGD_ASSIGN_OR_RETURN(tree->stack, AllocateQr(stream, dtype, shape, {}));
  tree->stack.tolerance = factors.tolerance;
  LINALGD_RETURN_IF_ERROR(shape[1] >= 2 * kBlockRows
                              ? FactorTall(stream, stack.view(), tree->stack)
                              : stream.linalg().Factor(stack.view(), tree->stack));

  // The stack has the R and the column norms of the whole, so it alone tells what is dependent.
  LINALGD_RETURN_IF_CUDA_ERROR(
      kernels::LaunchMergeInfo(stream.queue(), tree->stack.info.as<int32_t>(),
                               tree->blocks.info.as<int32_t>(), count, factors.info.as<int32_t>()));
  LINALGD_ASSIGN_OR_RETURN(factors.packed, stream.Allocate(ByteCount(dtype, {n, n})));
  factors.column_major = false;
  const MutableView r = {factors.packed.data(), dtype, Layout::Contiguous({1, n, n})};
  LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(TriangleOf(tree->stack).matrices, r));
  factors.extra = std::move(tree);
  return absl::OkStatus();
}

absl::Status ApplyTallQ(CudaStream& stream, const Factors& qr, bool transpose,
                        const MutableView& x) {
  const auto& tree = static_cast<const Tree&>(*qr.extra);
  const int64_t count = tree.blocks.count;
  const int64_t spare = qr.rows % tree.blocks.rows;
  const MutableView blocks = Blocks(x, count, tree.blocks.rows);
  LINALGD_ASSIGN_OR_RETURN(
      const Buffer stack,
      Buffer::Uninitialized(stream, {x.dtype, {1, tree.stack.rows, x.shape()[2]}}));
  // The rows of x that the stack stands for, and their places in it.
  std::vector<std::pair<MutableView, MutableView>> pieces = {
      {Rows(blocks, 0, qr.columns), Blocks(stack.view(), count, qr.columns)}};
  if (spare > 0) pieces.emplace_back(LastRows(x, spare), LastRows(stack.view(), spare));

  if (transpose) LINALGD_RETURN_IF_ERROR(stream.linalg().ApplyQ(tree.blocks, true, blocks));
  for (const auto& [rows, place] : pieces)
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(rows, place));
  LINALGD_RETURN_IF_ERROR(stream.linalg().ApplyQ(tree.stack, transpose, stack.view()));
  for (const auto& [rows, place] : pieces)
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(place, rows));
  return transpose ? absl::OkStatus() : stream.linalg().ApplyQ(tree.blocks, false, blocks);
}

}  // namespace linalgd::core
