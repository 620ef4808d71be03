#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/linalg/cholesky/large_cholesky.h"
#include "core/cuda/linalg/qr/blocked_qr.h"
#include "core/linalg/factorization.h"
#include "core/ops/host_copy.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::core {

struct Problem {
  Method method;
  DType dtype;
  int64_t rows;
  int64_t columns;

  std::string Name() const {
    return absl::StrCat(linalgd::Name(method), "_", dtype.name(), "_", rows, "x", columns);
  }

  friend std::ostream& operator<<(std::ostream& out, const Problem& problem) {
    return out << problem.Name();
  }
};

// Runs problems on our own kernels, through the calls that the server makes.
class BatchedTest : public GpuTest, public testing::WithParamInterface<Problem> {
 protected:
  static Method method() { return GetParam().method; }
  static DType dtype() { return GetParam().dtype; }
  static int64_t rows() { return GetParam().rows; }
  static int64_t columns() { return GetParam().columns; }

  // The least count from `wanted` on that goes to a batched kernel, if any does.
  static int64_t OwnCount(int64_t wanted) {
    for (int64_t count = wanted; count < wanted + 1000; ++count) {
      const Factors f = {method(), dtype(), count, rows(), columns()};
      const bool is_large =
          method() == Method::kCholesky ? PrefersLargeCholesky(f) : PrefersBlockedQr(f);
      if (batched::ChooseFactorKernel(f) && !is_large) return count;
    }
    EXPECT_TRUE(method() == Method::kCholesky && dtype() == DType::kF64 && rows() > 288)
        << "no kernel serves " << GetParam();
    return wanted;
  }

  // `matrices`, repeated in turn up to `count`.
  static HostArray Cycle(const std::vector<HostArray>& matrices, int64_t count) {
    std::vector<HostArray> batch(count);
    for (int64_t i = 0; i < count; ++i) batch[i] = matrices[i % matrices.size()];
    return test::Stack(batch);
  }

  Buffer Upload(const HostArray& array) { return test::Must(Buffer::FromHost(stream(), array)); }
  HostArray Download(const View& view) { return test::Must(ToHost(stream(), view)); }

  std::unique_ptr<Factorization> Factorize(const View& a, const FactorizeOptions& options = {}) {
    return test::Must(Factorization::Compute(stream(), method(), a, options));
  }
};

inline std::string ProblemName(const testing::TestParamInfo<Problem>& info) {
  return info.param.Name();
}

}  // namespace linalgd::core
