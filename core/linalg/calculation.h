#pragma once

#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/array/scalar.h"
#include "core/runtime/buffer.h"

namespace linalgd::core {

// The diagonals of matrices [count, n, n], as rows [count, 1, n].
template <typename Byte>
BasicView<Byte> DiagonalRows(const BasicView<Byte>& x) {
  return x.With(x.layout.Diagonal().WithNewAxis(1));
}

// The operations of core/ops/ for writing formulas, on arrays that are not empty. Results live as
// long as this does. After a failure it queues nothing more, and gives views of the right type
// without memory. So a view goes elsewhere only inside Do, or once status() is OK.
class Calculation {
 public:
  using Operands = absl::InlinedVector<View, 3>;

  explicit Calculation(Stream& stream) : stream_(stream) {}

  const absl::Status& status() const { return status_; }
  void Do(absl::FunctionRef<absl::Status(Stream&)> step);

  // Uninitialized.
  MutableView New(const ArrayType& type);
  View Constant(DType dtype, const Scalar& value);
  MutableView Clone(const View& x, std::optional<DType> dtype = {});
  MutableView Map(MapKind kind, Operands operands, std::optional<DType> cast = {});
  // Real numbers stay where they are.
  View Conjugated(const View& x);
  // Keeps each of `axes`, with extent 1.
  MutableView Reduce(ReduceKind kind, const View& x, const Shape& axes);
  // The running sums of floats or complex numbers along the last axis.
  MutableView RunningSums(const View& x);
  // Of a [count, m, k] and b [count, k, n].
  MutableView Matmul(const View& a, const View& b);

  void Fill(const MutableView& x, const Scalar& value);
  void Copy(const View& source, const MutableView& destination);
  void MapInto(MapKind kind, Operands operands, const MutableView& out,
               std::optional<DType> cast = {});

 private:
  // Keeps what `compute` gives, which has the elements of `type`.
  MutableView Keep(const ArrayType& type, absl::FunctionRef<absl::StatusOr<Buffer>()> compute);

  Stream& stream_;
  absl::Status status_;
  std::vector<Buffer> kept_;
};

}  // namespace linalgd::core
