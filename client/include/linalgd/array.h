// Arrays that live on the server.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/dtype.h"
#include "core/array/host_array.h"
#include "core/array/layout.h"
#include "core/array/op_kinds.h"
#include "core/array/scalar.h"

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

  // A new row-major array of these elements, cast if `dtype` is given.
  absl::StatusOr<Array> Copy(std::optional<DType> dtype = {}) const;
  // Over one axis, or over all elements.
  absl::StatusOr<Array> Mean(std::optional<int> axis = {}) const;
  absl::StatusOr<Array> Reduce(ReduceKind kind, std::optional<int> axis = {}) const;

  // Waits for the elements and downloads them.
  absl::StatusOr<HostArray> Read() const;
  // The same into `destination`, which has this view's dtype and shape. For a large array that
  // saves the time that the system takes to provide fresh memory, which exceeds the download's.
  absl::Status ReadInto(HostArray& destination) const;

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

// Elementwise arithmetic on floats of one dtype, broadcast as in NumPy.
absl::StatusOr<Array> Map(MapKind kind, const ArrayView& a, const std::optional<ArrayView>& b = {});
// The same into `out`, which may overlap the operands.
absl::Status MapInto(const ArrayView& out, MapKind kind, const ArrayView& a,
                     const std::optional<ArrayView>& b = {});

// The matrix product, with NumPy's rules for vectors and batches.
absl::StatusOr<Array> Matmul(const ArrayView& a, const ArrayView& b);

}  // namespace linalgd
