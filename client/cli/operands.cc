#include "client/cli/operands.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

std::string Position(const Shape& shape, int64_t index) {
  if (shape.size() < 2) return absl::StrCat("element ", index + 1);
  const int64_t columns = shape.back();
  const int64_t rows = shape[shape.size() - 2];
  return absl::StrCat(ElementCount(DropLast(shape, 2)) > 1
                          ? absl::StrCat("matrix ", index / columns / rows + 1, ", ")
                          : "",
                      "row ", index / columns % rows + 1, ", column ", index % columns + 1);
}

template <typename From, typename To>
absl::Status CastInto(const HostArray& array, absl::Span<To> result) {
  int64_t index = 0;
  for (const From element : array.values<From>()) {
    const auto value = static_cast<double>(element);
    result[index] = static_cast<To>(value);
    if (std::isinf(result[index]) && std::isfinite(value)) {
      return InvalidArgument(Position(array.shape(), index), " is ", value, ", too large for ",
                             DType::Of<To>().name());
    }
    ++index;
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status CheckSymmetricAs(const HostArray& a, Method method, double eps) {
  const absl::Span<const T> values = a.values<T>();
  const auto at = [&](int64_t index) -> double { return values[index]; };
  const int64_t n = a.shape().back();
  const int64_t count = ElementCount(a.shape());
  std::vector<double> roots(count == 0 ? 0 : n);
  for (int64_t first = 0; first < count; first += n * n) {
    double largest = 0;
    for (int64_t i = first; RowOf(method).spectral && i < first + n * n; ++i) {
      if (std::isfinite(at(i))) largest = std::max(largest, std::abs(at(i)));
    }
    for (int64_t i = 0; i < n; ++i) {
      roots[i] = std::sqrt(std::max(largest, std::abs(at(first + i * n + i))));
      for (int64_t j = 0; j < i; ++j) {
        const int64_t lower = first + i * n + j;
        const int64_t upper = first + j * n + i;
        if (std::abs(at(lower) - at(upper)) > 32 * n * eps * roots[i] * roots[j]) {
          return absl::InvalidArgumentError(absl::StrFormat(
              "not symmetric, which %s needs: %s is %.15g, but %s is %.15g; use %s",
              RowOf(method).name, Position(a.shape(), lower), at(lower), Position(a.shape(), upper),
              at(upper), RowOf(method).spectral ? "svd" : "--method lu"));
        }
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<HostArray> ReadOperand(const std::string& path, const io::ReadOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, io::ReadArrayFile(path, options));
  if (array.dtype().is_opaque()) {
    return InvalidArgument(path, ": expected numbers, not ", array.dtype().name(), " elements");
  }
  if (array.dtype() != DType::kBool) return array;
  LINALGD_ASSIGN_OR_RETURN(HostArray numbers, HostArray::Zeros(DType::kU8, array.shape()));
  std::ranges::transform(array.values<Bool>(), numbers.values<uint8_t>().begin(),
                         [](Bool value) { return value ? 1 : 0; });
  return numbers;
}

absl::StatusOr<HostArray> ReadRealOperand(const std::string& path, const io::ReadOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, ReadOperand(path, options));
  if (!array.dtype().is_complex()) return array;
  return InvalidArgument(path, ": holds complex numbers (", array.dtype().name(),
                         "), but solve, factorize, eigh and svd take only real ones");
}

DType PrecisionFor(DType input) {
  switch (input.row().category) {
    case DType::Category::kFloat:
      for (const DType precision : {DType::kF32, DType::kF64}) {
        if (input.row().precision <= precision.row().precision) return precision;
      }
      break;
    case DType::Category::kSigned:
    case DType::Category::kUnsigned:
      return DType::kF64;
    case DType::Category::kTruth:
    case DType::Category::kComplex:
    case DType::Category::kBytes:  // ReadRealOperand gives none of these.
      break;
  }
  std::abort();
}

absl::StatusOr<HostArray> Cast(HostArray array, DType dtype) {
  if (array.dtype() == dtype) return array;
  LINALGD_ASSIGN_OR_RETURN(HostArray result, HostArray::Zeros(dtype, array.shape()));
  LINALGD_RETURN_IF_ERROR(VisitNumber(array.dtype(), [&]<typename From>(From) {
    return VisitReal(dtype,
                     [&]<typename To>(To) { return CastInto<From>(array, result.values<To>()); });
  }));
  return result;
}

absl::Status CheckFinite(const HostArray& array) {
  return VisitReal(array.dtype(), [&]<typename T>(T) {
    const absl::Span<const T> values = array.values<T>();
    for (size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) {
        return InvalidArgument(Position(array.shape(), i), " is ", values[i],
                               ", which is not finite");
      }
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<HostArray> FiniteAs(DType dtype, HostArray array, const std::string& name) {
  absl::StatusOr<HostArray> result = Cast(std::move(array), dtype);
  LINALGD_RETURN_IF_ERROR(WithContext(name, result.ok() ? CheckFinite(*result) : result.status()));
  return result;
}

bool NeedsSymmetry(Method method) {
  switch (method) {
    case Method::kCholesky:
    case Method::kEigh:
      return true;
    case Method::kLu:
    case Method::kQr:
    case Method::kSvd:
      return false;
  }
  std::abort();
}

absl::Status CheckSymmetric(const HostArray& a, Method method, double eps) {
  return VisitReal(a.dtype(), [&]<typename T>(T) { return CheckSymmetricAs<T>(a, method, eps); });
}

bool HoldsOnlyLowerTriangles(const HostArray& a) {
  return VisitReal(a.dtype(), [&]<typename T>(T) {
    const absl::Span<const T> values = a.values<T>();
    const int64_t n = a.shape().back();
    for (int64_t row = 0; row * n < std::ssize(values); ++row) {
      for (int64_t j = row % n + 1; j < n; ++j) {
        if (std::abs(values[row * n + j]) > 0) return false;
      }
    }
    return true;
  });
}

absl::StatusOr<HostArray> AsRightHandSide(HostArray b, int64_t length) {
  const Shape& shape = b.shape();
  const bool vector =
      shape == Shape{1, length} || shape == Shape{length, 1} || (shape.empty() && length == 1);
  if (!vector) return b;
  return HostArray::FromBytes(b.dtype(), {length}, {b.bytes().begin(), b.bytes().end()});
}

bool HoldsVectorsFor(const Shape& a, const Shape& b, const std::string& name) {
  if (b.size() < 2) return true;
  if (b != DropLast(a, 1)) return false;
  if (b[b.size() - 2] != b.back()) return true;
  PrintMessage(absl::StrCat(name,
                            ": taken as right-hand sides in columns; for one vector per matrix, "
                            "save it with shape ",
                            ToString(Concat(b, {1}))));
  return false;
}

}  // namespace linalgd::cli
