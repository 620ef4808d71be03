#include "core/cuda/ops/loops.h"

#include "core/array/loop_nest.h"

namespace linalgd::core {

Loops Loops::Over(absl::Span<const Operand> operands) {
  const size_t count = operands.size();
  absl::InlinedVector<const Layout*, LoopNest::kMaxOperands> layouts;
  for (const Operand& operand : operands) layouts.push_back(operand.layout);
  const LoopNest nest = PlanLoops(layouts);
  Loops loops;
  for (size_t i = 0; i < count; ++i) loops.offsets[i] = nest.offsets[i] * operands[i].size;
  for (int axis = nest.rank - 1; axis >= 0; --axis) {
    Axis& loop = loops.axes.emplace_back();
    loop.extent = nest.extents[axis];
    for (size_t i = 0; i < count; ++i) loop.strides[i] = nest.strides[i][axis] * operands[i].size;
  }
  return loops;
}

void Loops::SplitElements(int64_t size, int64_t word, int operands) {
  if (size == word) return;
  Axis words = {size / word};
  bool contiguous = true;
  for (int i = 0; i < operands; ++i) {
    words.strides[i] = word;
    contiguous = contiguous && axes[0].strides[i] == size;
  }
  if (contiguous) {
    axes[0] = {axes[0].extent * words.extent, words.strides};
  } else {
    axes.insert(axes.begin(), words);
  }
}

int64_t Loops::count() const {
  int64_t product = 1;
  for (const Axis& axis : axes) product *= axis.extent;
  return product;
}

int64_t Loops::RunAlignment(int operand) const {
  int64_t bits = offsets[operand];
  for (size_t axis = 1; axis < axes.size(); ++axis) bits |= axes[axis].strides[operand];
  return PowerOfTwoIn(bits, 16);
}

kernels::Indexer Loops::ToIndexer() const {
  kernels::Indexer indexer;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    indexer.rank = static_cast<int>(axis + 1);
    indexer.extents[axis] = kernels::Divisor(axes[axis].extent);
    for (size_t i = 0; i < offsets.size(); ++i) indexer.strides[i][axis] = axes[axis].strides[i];
  }
  return indexer;
}

kernels::NumberFormat FormatOf(DType dtype) {
  using Format = kernels::NumberFormat;
  const int bytes = static_cast<int>(dtype.size());
  switch (dtype.row().category) {
    case DType::Category::kFloat:
      return {dtype == DType::kBF16 ? Format::kBrainFloat : Format::kFloat, bytes};
    case DType::Category::kSigned:
      return {Format::kSigned, bytes};
    case DType::Category::kUnsigned:
      return {Format::kUnsigned, bytes};
    case DType::Category::kTruth:
    case DType::Category::kComplex:
    case DType::Category::kBytes:
      break;
  }
  std::abort();
}

}  // namespace linalgd::core
