// What the tests of factorizations share.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/server_fixture.h"

namespace linalgd::test {

// The orders on both sides of each switch between kernels, and a large odd one. A GPU compiles a
// kernel for each small size that it meets, so the other tests keep to these too.
inline constexpr int64_t kOrders[] = {1,  2,  3,  4,  5,   6,   7,   8,   9,   16,  17,
                                      32, 33, 64, 65, 128, 129, 256, 257, 512, 513, 1031};
// One order for each family of kernels.
inline constexpr int64_t kFewOrders[] = {3, 17, 65, 257};

using Info = std::vector<int32_t>;

// The parts that `method` has, in the order of their product, and then P.
std::vector<Part> PartsOf(Method method);
// Downloads those, with NaN for the matrices that have none.
std::vector<HostArray> ExtractParts(const Factorization& f);
// The worst of LAPACK's ratios for `parts` as the factors of `a`.
double FactorRatio(Method method, const HostArray& a, const std::vector<HostArray>& parts);

bool IsAllNan(const HostArray& array);

// Runs for f32 and f64.
class PrecisionTest : public ServerTest, public testing::WithParamInterface<DType> {
 public:
  static std::string ParamName(const testing::TestParamInfo<DType>& param) {
    return param.param.name();
  }

 protected:
  static DType dtype() { return GetParam(); }
  Factorization Factorize(Method method, const Shape& shape, const std::vector<double>& values) {
    return Must(session().Factorize(Upload(dtype(), shape, values), method));
  }
};

inline auto Precisions() { return testing::Values(DType(DType::kF32), DType(DType::kF64)); }

// Runs for each method in f32 and f64.
class MethodTest : public ServerTest,
                   public testing::WithParamInterface<std::tuple<Method, DType>> {
 public:
  static std::string ParamName(const testing::TestParamInfo<ParamType>& param) {
    return Name(std::get<Method>(param.param)) + ("_" + std::get<DType>(param.param).name());
  }

 protected:
  static Method method() { return std::get<Method>(GetParam()); }
  static DType dtype() { return std::get<DType>(GetParam()); }
  Factorization Factorize(const HostArray& a) {
    return Must(session().Factorize(Upload(a), method()));
  }
  // Random matrices [..., n, n] that no method finds singular, however many they are.
  static HostArray Regular(const Shape& shape, uint64_t seed = 1);
};

inline auto MethodsAndPrecisions() {
  return testing::Combine(testing::Values(Method::kLu, Method::kCholesky, Method::kQr),
                          Precisions());
}

}  // namespace linalgd::test
