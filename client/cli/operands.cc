#include "client/cli/operands.h"

#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

std::string Position(const Shape& shape, int64_t index) {
  if (shape.size() < 2) return absl::StrCat("element ", index + 1);
  const int64_t columns = shape.back();
  const int64_t rows = shape[shape.size() - 2];
  return absl::StrCat(
      shape.size() > 2 ? absl::StrCat("matrix ", index / columns / rows + 1, ", ") : "", "row ",
      index / columns % rows + 1, ", column ", index % columns + 1);
}

// Gives the elements of an array of f32 or f64 as doubles.
class Elements {
 public:
  explicit Elements(const HostArray& array)
      : floats_(array.values<float>()), doubles_(array.values<double>()) {}

  double operator[](int64_t index) const {
    return floats_.empty() ? doubles_[index] : floats_[index];
  }

 private:
  absl::Span<const float> floats_;
  absl::Span<const double> doubles_;
};

}  // namespace

absl::StatusOr<HostArray> ReadOperand(const std::string& path, const io::ReadOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, io::ReadArrayFile(path, options));
  if (!array.dtype().is_opaque()) return array;
  return InvalidArgument(path, ": expected numbers, not ", array.dtype().name(), " elements");
}

DType PrecisionFor(DType input) {
  return input.is_float() && input != DType::kF64 ? DType::kF32 : DType::kF64;
}

double Epsilon(DType dtype) { return dtype == DType::kF32 ? 0x1p-24 : 0x1p-53; }

absl::StatusOr<HostArray> Cast(HostArray array, DType dtype) {
  if (array.dtype() == dtype) return array;
  LINALGD_ASSIGN_OR_RETURN(HostArray result, HostArray::Zeros(dtype, array.shape()));
  const absl::Span<float> floats = result.values<float>();
  const absl::Span<double> doubles = result.values<double>();
  LINALGD_RETURN_IF_ERROR(VisitNumber(array.dtype(), [&]<typename T>(T) {
    int64_t index = 0;
    for (const T element : array.values<T>()) {
      const auto value = static_cast<double>(element);
      if (floats.empty()) {
        doubles[index] = value;
      } else if (floats[index] = value; std::isinf(floats[index]) && std::isfinite(value)) {
        return InvalidArgument(Position(array.shape(), index), " is ", value,
                               ", too large for f32");
      }
      ++index;
    }
    return absl::OkStatus();
  }));
  return result;
}

absl::Status CheckFinite(const HostArray& array) {
  const Elements elements(array);
  const int64_t count = ElementCount(array.shape());
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(elements[i])) {
      return InvalidArgument(Position(array.shape(), i), " is ", elements[i],
                             ", which is not finite");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSymmetric(const HostArray& a, double eps) {
  const Elements elements(a);
  const int64_t n = a.shape().back();
  const int64_t count = ElementCount(a.shape());
  std::vector<double> roots(count == 0 ? 0 : n);
  for (int64_t first = 0; first < count; first += n * n) {
    for (int64_t i = 0; i < n; ++i) {
      roots[i] = std::sqrt(std::abs(elements[first + i * n + i]));
      for (int64_t j = 0; j < i; ++j) {
        const int64_t lower = first + i * n + j;
        const int64_t upper = first + j * n + i;
        if (std::abs(elements[lower] - elements[upper]) > 32 * n * eps * roots[i] * roots[j]) {
          return absl::InvalidArgumentError(absl::StrFormat(
              "not symmetric, which cholesky needs: %s is %.15g, but %s is %.15g; use --method lu",
              Position(a.shape(), lower), elements[lower], Position(a.shape(), upper),
              elements[upper]));
        }
      }
    }
  }
  return absl::OkStatus();
}

bool HoldsOnlyLowerTriangles(const HostArray& a) {
  const Elements elements(a);
  const int64_t n = a.shape().back();
  const int64_t count = ElementCount(a.shape());
  for (int64_t row = 0; row * n < count; ++row) {
    for (int64_t j = row % n + 1; j < n; ++j) {
      if (std::abs(elements[row * n + j]) > 0) return false;
    }
  }
  return true;
}

absl::StatusOr<HostArray> AsRightHandSide(HostArray b, int64_t length) {
  const Shape& shape = b.shape();
  const bool vector =
      shape == Shape{1, length} || shape == Shape{length, 1} || (shape.empty() && length == 1);
  if (!vector) return b;
  return HostArray::FromBytes(b.dtype(), {length}, {b.bytes().begin(), b.bytes().end()});
}

}  // namespace linalgd::cli
