// Assertions on statuses and host arrays.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <ostream>
#include <source_location>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "core/array/host_array.h"
#include "core/array/layout.h"

namespace linalgd {

// How GoogleTest shows these types.
void PrintTo(const DType& dtype, std::ostream* out);
std::ostream& operator<<(std::ostream& out, const Layout& layout);

namespace test {

// Unless its argument is OK or true, ends the test or the property as failed, from any depth of
// calls.
void Must(const absl::Status& status, std::source_location where = std::source_location::current());

void Must(const testing::AssertionResult& result,
          std::source_location where = std::source_location::current());
void Must(bool condition, std::source_location where = std::source_location::current());

template <typename T>
T Must(absl::StatusOr<T> result, std::source_location where = std::source_location::current()) {
  Must(result.status(), where);
  return *std::move(result);
}

// Whether `status` has `code`, and each of `pieces` in its message.
testing::AssertionResult Refused(const absl::Status& status, absl::StatusCode code,
                                 std::initializer_list<std::string> pieces = {});

template <typename T>
testing::AssertionResult Refused(const absl::StatusOr<T>& result, absl::StatusCode code,
                                 std::initializer_list<std::string> pieces = {}) {
  return Refused(result.status(), code, pieces);
}

inline constexpr absl::StatusCode kInvalidArgument = absl::StatusCode::kInvalidArgument;
inline constexpr absl::StatusCode kOutOfRange = absl::StatusCode::kOutOfRange;
inline constexpr absl::StatusCode kNotFound = absl::StatusCode::kNotFound;
inline constexpr absl::StatusCode kFailedPrecondition = absl::StatusCode::kFailedPrecondition;
inline constexpr absl::StatusCode kResourceExhausted = absl::StatusCode::kResourceExhausted;

// These compare the dtype and the shape too.
testing::AssertionResult SameBits(const HostArray& actual, const HostArray& expected);
// Each element is within relative * |expected| + absolute. NaN matches NaN, and an infinity only
// itself. Without a tolerance the signs of zeros must match.
testing::AssertionResult SameValues(const HostArray& actual, const HostArray& expected,
                                    double relative = 0, double absolute = 0);

}  // namespace test
}  // namespace linalgd
