#include "tests/support/matchers.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace linalgd {

void PrintTo(const DType& dtype, std::ostream* out) { *out << dtype.name(); }

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  return out << "offset " << layout.offset << ", shape " << ToString(layout.shape) << ", strides "
             << ToString(layout.strides);
}

namespace test {
namespace {

testing::AssertionResult SameType(const HostArray& actual, const HostArray& expected) {
  if (actual.dtype() == expected.dtype() && actual.shape() == expected.shape()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "is " << actual.dtype().name() << ToString(actual.shape()) << ", not "
         << expected.dtype().name() << ToString(expected.shape());
}

// The numbers of `array`. A complex one takes two places.
std::vector<double> Parts(const HostArray& array) {
  if (!array.dtype().is_complex()) return array.ToDoubles();
  return HostArray::FromBytes(array.dtype().real(), {2 * ElementCount(array.shape())},
                              {array.bytes().begin(), array.bytes().end()})
      ->ToDoubles();
}

std::complex<double> ComplexAt(const std::vector<double>& parts, size_t index) {
  return {parts[2 * index], parts[2 * index + 1]};
}

testing::AssertionResult Differs(const HostArray& actual, const HostArray& expected, size_t index) {
  testing::AssertionResult failure = testing::AssertionFailure();
  failure << "element " << index << " of " << actual.dtype().name() << ToString(actual.shape());
  if (actual.dtype().is_opaque()) return failure << " differs";
  if (actual.dtype().is_complex()) {
    return failure << " is " << ComplexAt(Parts(actual), index) << ", not "
                   << ComplexAt(Parts(expected), index);
  }
  return failure << " is " << actual.ToDoubles()[index] << ", not " << expected.ToDoubles()[index];
}

bool Matches(double actual, double expected, double relative, double absolute) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected) || (relative == 0 && absolute == 0)) {
    return actual == expected && std::signbit(actual) == std::signbit(expected);
  }
  return std::abs(actual - expected) <= relative * std::abs(expected) + absolute;
}

}  // namespace

void Must(const testing::AssertionResult& result, std::source_location where) {
  if (result) return;
  // GoogleTest and RapidCheck both turn an exception into a failure of the running test.
  throw std::runtime_error(
      absl::StrCat(where.file_name(), ":", where.line(), ": ", result.message()));
}

void Must(const absl::Status& status, std::source_location where) {
  if (!status.ok()) Must(testing::AssertionFailure() << status, where);
}

void Must(bool condition, std::source_location where) {
  if (!condition) Must(testing::AssertionFailure() << "is false", where);
}

testing::AssertionResult Refused(const absl::Status& status, absl::StatusCode code,
                                 std::initializer_list<std::string> pieces) {
  if (status.code() != code) {
    return testing::AssertionFailure() << status << " is not " << absl::StatusCodeToString(code);
  }
  for (const std::string& piece : pieces) {
    if (!absl::StrContains(status.message(), piece)) {
      return testing::AssertionFailure() << status << " does not say '" << piece << "'";
    }
  }
  return testing::AssertionSuccess() << status;
}

testing::AssertionResult SameBits(const HostArray& actual, const HostArray& expected) {
  if (testing::AssertionResult same = SameType(actual, expected); !same) return same;
  const absl::Span<const std::byte> bytes = actual.bytes();
  if (bytes.empty() || std::memcmp(bytes.data(), expected.bytes().data(), bytes.size()) == 0) {
    return testing::AssertionSuccess();
  }
  const auto* first = std::mismatch(bytes.begin(), bytes.end(), expected.bytes().begin()).first;
  return Differs(actual, expected, (first - bytes.begin()) / actual.dtype().size());
}

testing::AssertionResult SameValues(const HostArray& actual, const HostArray& expected,
                                    double relative, double absolute) {
  const bool complex = actual.dtype().is_complex();
  if (!actual.dtype().is_float() && !complex) return SameBits(actual, expected);
  if (testing::AssertionResult same = SameType(actual, expected); !same) return same;
  const std::vector<double> got = Parts(actual);
  const std::vector<double> wanted = Parts(expected);
  for (size_t i = 0; i < got.size(); ++i) {
    const double other = complex && std::isfinite(wanted[i ^ 1]) ? std::abs(wanted[i ^ 1]) : 0;
    if (!Matches(got[i], wanted[i], relative, absolute + relative * other)) {
      return Differs(actual, expected, complex ? i / 2 : i);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test
}  // namespace linalgd
