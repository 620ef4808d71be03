#include "client/load/problems.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/array/status_macros.h"

namespace linalgd::load {
namespace {

// A number in [-1, 1) that looks random, and that an f32 holds exactly.
double Noise(uint64_t key) {
  for (int round = 0; round < 2; ++round) {
    key = (key + 1) * 0x9e3779b97f4a7c15;
    key ^= key >> 32;
  }
  return static_cast<double>(key >> 44) / (1 << 19) - 1;
}

// Element `index` of the solutions of all systems, laid end to end.
double Solution(int64_t index) { return 2 + Noise(~static_cast<uint64_t>(index)); }

// The largest error allowed in an element of a solution, by its type.
double Tolerance(float /*type*/) { return 2e-3; }
double Tolerance(double /*type*/) { return 1e-10; }

// Rotating the rows makes LU pivot, but destroys the symmetry.
bool TakesRotatedRows(Method method) {
  switch (method) {
    case Method::kLu:
    case Method::kQr:
    case Method::kSvd:
      return true;
    case Method::kCholesky:
    case Method::kEigh:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      return false;
  }
  std::abort();
}

// Symmetric noise has eigenvalues up to 1.2 sqrt(order), so this diagonal makes it positive
// definite. With `rotate` each row moves up by one, which takes the large elements off the
// diagonal.
template <typename T>
void FillSystems(int64_t count, int64_t order, bool rotate, T* a, T* b) {
  const double diagonal = std::ceil(2 * std::sqrt(order)) + 2;
  std::vector<double> x(order);
  for (int64_t first = 0; first < count * order; first += order) {
    for (int64_t j = 0; j < order; ++j) x[j] = Solution(first + j);
    for (int64_t row = 0; row < order; ++row) {
      const int64_t i = rotate ? (row + 1) % order : row;
      double sum = 0;
      for (int64_t j = 0; j < order; ++j) {
        const double element =
            i == j ? diagonal : Noise((first + std::min(i, j)) * order + std::max(i, j));
        *a++ = static_cast<T>(element);
        sum += element * x[j];
      }
      *b++ = static_cast<T>(sum);
    }
  }
}

}  // namespace

absl::Status CheckAnswer(absl::string_view what, double actual, double expected, double tolerance) {
  if (std::abs(actual - expected) <= tolerance) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrFormat("wrong answer: %s is %.17g, not %.17g", what, actual, expected));
}

HostArray Ramp::Values() {
  std::vector<double> values(kLength + kOffsets);
  std::iota(values.begin(), values.end(), 0.0);
  return *HostArray::FromValues({kLength + kOffsets}, values);
}

absl::Status Ramp::CheckMean(int64_t offset, double mean) {
  return CheckAnswer("the mean", mean, offset + (kLength - 1) / 2.0, 1e-9);
}

absl::StatusOr<Systems> Systems::Make(Method method, DType dtype, int64_t count, int64_t order) {
  Systems systems;
  LINALGD_ASSIGN_OR_RETURN(systems.a, HostArray::Zeros(dtype, {count, order, order}));
  LINALGD_ASSIGN_OR_RETURN(systems.b, HostArray::Zeros(dtype, {count, order, 1}));
  VisitReal(dtype, [&]<typename T>(T) {
    FillSystems(count, order, TakesRotatedRows(method), systems.a.values<T>().data(),
                systems.b.values<T>().data());
  });
  return systems;
}

absl::Status Systems::CheckSolutions(const HostArray& x, int64_t first, double scale) {
  const double tolerance = scale * VisitReal(x.dtype(), [](auto zero) { return Tolerance(zero); });
  int64_t index = first * x.shape()[x.shape().size() - 2];
  for (const double element : x.ToDoubles()) {
    LINALGD_RETURN_IF_ERROR(
        CheckAnswer("an element of x", element, scale * Solution(index++), tolerance));
  }
  return absl::OkStatus();
}

HostArray Scaled(HostArray array, double scale) {
  VisitReal(array.dtype(), [&]<typename T>(T) {
    for (T& element : array.values<T>()) element *= scale;
  });
  return array;
}

}  // namespace linalgd::load
