// The calls on arrays that order and select elements.

#include <vector>

#include "client/src/access.h"
#include "core/array/index_rules.h"
#include "core/array/status_macros.h"
#include "linalgd/array.h"

namespace linalgd {
namespace {

using internal::Access;
using internal::CheckSameSession;

// The types of `indices`, which must be of the session of `x`.
absl::StatusOr<std::vector<ArrayType>> IndexTypes(const char* name, const ArrayView& x,
                                                  absl::Span<const ArrayView> indices) {
  std::vector<ArrayType> types;
  for (const ArrayView& index : indices) {
    LINALGD_RETURN_IF_ERROR(WithContext(name, CheckSameSession("an index", index, x)));
    types.push_back(Access::TypeOf(index));
  }
  return types;
}

// Without `x`, selects the places.
absl::StatusOr<Array> Select(const ArrayView& mask, const ArrayView* x) {
  const auto type = x != nullptr ? std::optional(Access::TypeOf(*x)) : std::nullopt;
  LINALGD_RETURN_IF_ERROR(
      WithContext("compress", CompressResult(Access::TypeOf(mask), type, 0).status()));
  LINALGD_ASSIGN_OR_RETURN(const Array sum, mask.Reduce(ReduceKind::kSum));
  int64_t count = 0;
  LINALGD_RETURN_IF_ERROR(sum.ReadTo({&count, {}, {}}));
  return Access::Create(Access::PipelineOf(mask), "compress",
                        CompressResult(Access::TypeOf(mask), type, count),
                        [&](v1::Op& op, uint64_t handle) {
                          v1::CompressOp& compress = *op.mutable_compress();
                          Access::Describe(mask, *compress.mutable_mask());
                          if (x != nullptr) Access::Describe(*x, *compress.mutable_x());
                          compress.set_count(count);
                          compress.mutable_output()->set_new_handle(handle);
                        });
}

}  // namespace

absl::StatusOr<Array> ArrayView::Sort(int axis, const SortOptions& options) const {
  return Access::Create(pipeline_, "sort", SortResult(Access::TypeOf(*this), axis, options),
                        [&](v1::Op& op, uint64_t handle) {
                          v1::SortOp& sort = *op.mutable_sort();
                          Access::Describe(*this, *sort.mutable_x());
                          sort.set_axis(axis);
                          sort.set_descending(options.descending);
                          sort.set_indices(options.indices);
                          sort.mutable_output()->set_new_handle(handle);
                        });
}

absl::StatusOr<Array> ArrayView::Search(const ArrayView& values, bool right) const {
  LINALGD_RETURN_IF_ERROR(WithContext("search", CheckSameSession("values", values, *this)));
  return Access::Create(pipeline_, "search",
                        SearchResult(Access::TypeOf(*this), Access::TypeOf(values)),
                        [&](v1::Op& op, uint64_t handle) {
                          v1::SearchOp& search = *op.mutable_search();
                          Access::Describe(*this, *search.mutable_sorted());
                          Access::Describe(values, *search.mutable_values());
                          search.set_right(right);
                          search.mutable_output()->set_new_handle(handle);
                        });
}

absl::StatusOr<Array> ArrayView::Take(absl::Span<const ArrayView> indices) const {
  LINALGD_ASSIGN_OR_RETURN(const std::vector<ArrayType> types, IndexTypes("take", *this, indices));
  return Access::Create(pipeline_, "take", TakeResult(Access::TypeOf(*this), types),
                        [&](v1::Op& op, uint64_t handle) {
                          v1::TakeOp& take = *op.mutable_take();
                          Access::Describe(*this, *take.mutable_x());
                          for (const ArrayView& index : indices)
                            Access::Describe(index, *take.add_indices());
                          take.mutable_output()->set_new_handle(handle);
                        });
}

absl::Status ArrayView::Put(absl::Span<const ArrayView> indices, const ArrayView& values) const {
  LINALGD_ASSIGN_OR_RETURN(const std::vector<ArrayType> types, IndexTypes("put", *this, indices));
  absl::Status status = CheckSameSession("values", values, *this);
  status.Update(CheckWritable("x", layout_));
  status.Update(CheckPut(Access::TypeOf(*this), types, Access::TypeOf(values)));
  LINALGD_RETURN_IF_ERROR(WithContext("put", status));
  return Enqueue(pipeline_, [&](v1::Op& op) {
    v1::PutOp& put = *op.mutable_put();
    Access::Describe(*this, *put.mutable_x());
    for (const ArrayView& index : indices) Access::Describe(index, *put.add_indices());
    Access::Describe(values, *put.mutable_values());
  });
}

absl::StatusOr<Array> ArrayView::Compress(const ArrayView& mask) const {
  LINALGD_RETURN_IF_ERROR(WithContext("compress", CheckSameSession("mask", mask, *this)));
  return Select(mask, this);
}

absl::StatusOr<Array> ArrayView::Nonzero() const { return Select(*this, nullptr); }

}  // namespace linalgd
