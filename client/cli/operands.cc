#include "client/cli/operands.h"

#include <algorithm>
#include <cmath>
#include <complex>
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

using Complex = std::complex<double>;

template <typename T>
Complex Widen(T x) {
  if constexpr (DType::Of<T>().is_complex()) {
    return x;
  } else {
    return static_cast<double>(x);
  }
}

bool IsFinite(Complex z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

std::string Text(Complex z, int digits = 6) {
  return z.imag() == 0 ? absl::StrFormat("%.*g", digits, z.real())
                       : absl::StrFormat("%.*g%+.*gj", digits, z.real(), digits, z.imag());
}

template <typename From, typename To>
absl::Status CastInto(const HostArray& array, absl::Span<To> result) {
  int64_t index = 0;
  for (const From element : array.values<From>()) {
    const Complex value = Widen(element);
    if constexpr (DType::Of<To>().is_complex()) {
      result[index] = static_cast<To>(value);
    } else {
      result[index] = static_cast<To>(value.real());
    }
    if (!IsFinite(Widen(result[index])) && IsFinite(value)) {
      return InvalidArgument(Position(array.shape(), index), " is ", Text(value),
                             ", too large for ", DType::Of<To>().name());
    }
    ++index;
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status CheckSymmetricAs(const HostArray& a, Method method, double eps) {
  const absl::Span<const T> values = a.values<T>();
  const auto at = [&](int64_t index) { return values[index]; };
  const auto size = [](T x) { return static_cast<double>(std::abs(x)); };
  const int64_t n = a.shape().back();
  const int64_t count = ElementCount(a.shape());
  std::vector<double> roots(count == 0 ? 0 : n);
  for (int64_t first = 0; first < count; first += n * n) {
    double largest = 0;
    for (int64_t i = first; RowOf(method).spectral && i < first + n * n; ++i) {
      if (IsFinite(Widen(at(i)))) largest = std::max(largest, size(at(i)));
    }
    for (int64_t i = 0; i < n; ++i) {
      roots[i] = std::sqrt(std::max(largest, size(at(first + i * n + i))));
      for (int64_t j = 0; j <= i; ++j) {
        const int64_t lower = first + i * n + j;
        const int64_t upper = first + j * n + i;
        const Complex gap = Widen(at(lower)) - std::conj(Widen(at(upper)));
        if (std::max(std::abs(gap.real()), std::abs(gap.imag())) >
            32 * n * eps * roots[i] * roots[j]) {
          return absl::InvalidArgumentError(absl::StrFormat(
              "not %s, which %s needs: %s is %s, %s; use %s",
              a.dtype().is_complex() ? "Hermitian" : "symmetric", RowOf(method).name,
              Position(a.shape(), lower), Text(Widen(at(lower)), 15),
              i == j ? "which is not real"
                     : absl::StrCat("but ", Position(a.shape(), upper), " is ",
                                    Text(Widen(at(upper)), 15)),
              RowOf(method).spectral ? "svd" : "--method lu"));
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

DType PrecisionFor(DType input) {
  switch (input.row().category) {
    case DType::Category::kFloat:
    case DType::Category::kComplex:
      for (const DType precision : {DType::kF32, DType::kF64}) {
        if (input.row().precision <= precision.row().precision) return precision;
      }
      break;
    case DType::Category::kSigned:
    case DType::Category::kUnsigned:
      return DType::kF64;
    case DType::Category::kTruth:
    case DType::Category::kBytes:  // ReadOperand gives neither.
      break;
  }
  std::abort();
}

DType WorkingDType(std::optional<DType> wanted, std::initializer_list<DType> inputs) {
  const bool single =
      std::ranges::all_of(inputs, [](DType input) { return PrecisionFor(input) == DType::kF32; });
  const DType dtype = wanted.value_or(single ? DType::kF32 : DType::kF64);
  return std::ranges::any_of(inputs, &DType::is_complex) ? dtype.complex() : dtype;
}

absl::StatusOr<HostArray> Cast(HostArray array, DType dtype) {
  if (array.dtype() == dtype) return array;
  if (array.dtype().is_complex() && !dtype.is_complex()) {
    return InvalidArgument("holds complex numbers, which ", dtype.name(), " cannot take");
  }
  LINALGD_ASSIGN_OR_RETURN(HostArray result, HostArray::Zeros(dtype, array.shape()));
  const auto from = [&]<typename From>(From) {
    return VisitFactorizable(
        dtype, [&]<typename To>(To) { return CastInto<From>(array, result.values<To>()); });
  };
  LINALGD_RETURN_IF_ERROR(array.dtype().is_complex() ? VisitFactorizable(array.dtype(), from)
                                                     : VisitNumber(array.dtype(), from));
  return result;
}

absl::Status CheckFinite(const HostArray& array) {
  return VisitFactorizable(array.dtype(), [&]<typename T>(T) {
    const absl::Span<const T> values = array.values<T>();
    for (size_t i = 0; i < values.size(); ++i) {
      if (!IsFinite(Widen(values[i]))) {
        return InvalidArgument(Position(array.shape(), i), " is ", Text(Widen(values[i])),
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
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      return false;
  }
  std::abort();
}

absl::Status CheckSymmetric(const HostArray& a, Method method, double eps) {
  return VisitFactorizable(a.dtype(),
                           [&]<typename T>(T) { return CheckSymmetricAs<T>(a, method, eps); });
}

bool HoldsOnlyLowerTriangles(const HostArray& a) {
  return VisitFactorizable(a.dtype(), [&]<typename T>(T) {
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
