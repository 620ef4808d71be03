// Arrays that live on the server.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/array/dtype.h"
#include "core/array/host_array.h"
#include "core/array/layout.h"
#include "core/array/op_kinds.h"
#include "core/array/scalar.h"
#include "linalgd/host_view.h"

namespace linalgd {

namespace internal {
class Pipeline;
struct Access;

// Frees a handle on the server when it is dropped.
class Owner {
 public:
  Owner() = default;
  Owner(std::shared_ptr<Pipeline> pipeline, uint64_t handle);
  Owner(Owner&& other) noexcept = default;
  Owner& operator=(Owner&& other) noexcept;
  ~Owner();

 private:
  std::shared_ptr<Pipeline> pipeline_;
  uint64_t handle_ = 0;
};
}  // namespace internal

class Array;

// Some elements of an Array. Cheap to copy. It owns nothing: once the Array is dropped, work on the
// view fails with NOT_FOUND.
//
// Calls return once their op is queued. What the client can check is refused at once; any other
// failure is returned by the next call that waits, such as Read() or Session::Synchronize(), and
// the ops queued in between are skipped.
class ArrayView {
 public:
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return layout_.shape; }

  // Other views of the same memory. A negative axis or index counts from the end.
  //
  // `count` indices of `axis`, from `start` in steps of `step`, which may be negative.
  absl::StatusOr<ArrayView> Slice(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  // One index of `axis`, without that axis.
  absl::StatusOr<ArrayView> Index(int axis, int64_t index) const;
  // The last two axes, exchanged or replaced by their diagonal.
  absl::StatusOr<ArrayView> Transpose() const;
  absl::StatusOr<ArrayView> Diagonal() const;
  // Refused where strides cannot give the new shape: Copy() first.
  absl::StatusOr<ArrayView> Reshape(const Shape& shape) const;
  // Any offset, shape and strides, in elements from the start of the whole Array.
  absl::StatusOr<ArrayView> Strided(const Layout& layout) const;

  absl::Status Fill(const Scalar& value) const;
  absl::Status Scal(double alpha) const;
  // Copies `source` here, broadcast and cast. The two may overlap.
  absl::Status Assign(const ArrayView& source) const;
  // Uploads `source`, which has this view's dtype and shape.
  absl::Status Write(const HostArray& source) const;
  // The same from the caller's memory.
  absl::Status WriteFrom(const HostView& source) const;
  // Writes `values`, broadcast and cast, to the elements that Take would read. Where indices
  // repeat, the last wins. If one does not exist, nothing is written.
  absl::Status Put(absl::Span<const ArrayView> indices, const ArrayView& values) const;

  // A new row-major array of these elements, cast if `dtype` is given.
  absl::StatusOr<Array> Copy(std::optional<DType> dtype = {}) const;
  // Over one axis, or over all elements.
  absl::StatusOr<Array> Mean(std::optional<int> axis = {}) const;
  absl::StatusOr<Array> Reduce(ReduceKind kind, std::optional<int> axis = {}) const;
  // Over several axes. None means all of them.
  absl::StatusOr<Array> ReduceAxes(ReduceKind kind, const Shape& axes) const;
  // The running sums or products.
  absl::StatusOr<Array> Scan(ReduceKind kind, int axis = -1) const;

  // Stable. -0 equals 0, and NaN is the largest.
  absl::StatusOr<Array> Sort(int axis = -1, const SortOptions& options = {}) const;
  // For each of `values`, how many elements of this ascending vector are less, or with `right` are
  // not greater.
  absl::StatusOr<Array> Search(const ArrayView& values, bool right = false) const;

  // NumPy's x[indices[0], indices[1], ...]: arrays of integers for the first axes, which broadcast.
  // A negative index counts from the end, and one that does not exist is OUT_OF_RANGE.
  absl::StatusOr<Array> Take(absl::Span<const ArrayView> indices) const;
  // A vector of the elements where the booleans `mask`, of this shape, are true. Waits, to learn
  // how many those are.
  absl::StatusOr<Array> Compress(const ArrayView& mask) const;
  // A vector of the row-major places where these booleans are true. Waits likewise.
  absl::StatusOr<Array> Nonzero() const;

  // Waits for the elements and downloads them.
  absl::StatusOr<HostArray> Read() const;
  // The same into `destination`, which has this view's dtype and shape. For a large array that
  // saves the time that the system takes to provide fresh memory, which exceeds the download's.
  absl::Status ReadInto(HostArray& destination) const;
  // The same into the caller's memory, whose elements may not overlap. What lies between them
  // stays.
  absl::Status ReadTo(const MutableHostView& destination) const;

 private:
  friend struct internal::Access;

  ArrayView() = default;

  std::shared_ptr<internal::Pipeline> pipeline_;
  uint64_t handle_ = 0;
  int64_t capacity_ = 0;
  DType dtype_;
  Layout layout_;
};

// Owns a buffer on the server, and is the view of all of it. Move-only.
class Array : public ArrayView {
 private:
  friend struct internal::Access;

  Array(ArrayView whole, internal::Owner owner)
      : ArrayView(std::move(whole)), owner_(std::move(owner)) {}

  internal::Owner owner_;
};

// An elementwise function of one or two operands of one dtype, broadcast as in NumPy. kFunctions
// lists the dtypes that each takes.
absl::StatusOr<Array> Map(MapKind kind, const ArrayView& a, const std::optional<ArrayView>& b = {});
// The same into `out`, which may overlap the operands.
absl::Status MapInto(const ArrayView& out, MapKind kind, const ArrayView& a,
                     const std::optional<ArrayView>& b = {});

// Map and MapInto for any number of operands, which kWhere needs. With `dtype` they may have any
// dtypes, and each element but a condition is cast to that one as it is read.
absl::StatusOr<Array> MapOperands(MapKind kind, absl::Span<const ArrayView> operands,
                                  std::optional<DType> dtype = {});
absl::Status MapOperandsInto(const ArrayView& out, MapKind kind,
                             absl::Span<const ArrayView> operands, std::optional<DType> dtype = {});

// The matrix product, with NumPy's rules for vectors and batches.
absl::StatusOr<Array> Matmul(const ArrayView& a, const ArrayView& b);

}  // namespace linalgd
