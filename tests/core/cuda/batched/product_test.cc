// The kernels for small and for tall products, against the host's.

#include "core/cuda/batched/product/product.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <vector>

#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/matrix.h"

namespace linalgd::core {
namespace {

using test::Must;

enum Form { kPlain = 0, kTransposed = 1, kBroadcast = 2 };

class ProductTest : public GpuTest, public testing::WithParamInterface<DType> {
 protected:
  // Holds small integers, so that every order of adding gives the same result.
  View Matrices(int64_t count, int64_t rows, int64_t columns, int form) {
    Shape shape = {(form & kBroadcast) != 0 ? 1 : count, rows, columns};
    if ((form & kTransposed) != 0) std::swap(shape[1], shape[2]);
    std::vector<double> values(ElementCount(shape));
    for (double& value : values) value = static_cast<double>(random_() % 15) - 7;
    const View x = Upload(test::MakeArray(GetParam(), shape, values));
    const Layout layout = (form & kTransposed) != 0 ? x.layout.Transposed() : x.layout;
    return x.With(Must(layout.BroadcastTo({count, rows, columns})));
  }

  View Upload(const HostArray& array) {
    return held_.emplace_back(Must(Buffer::FromHost(stream(), array))).view();
  }

  HostArray OnHost(const View& a, const View& b) {
    const HostArray left = Must(ToHost(stream(), a));
    const HostArray right = Must(ToHost(stream(), b));
    std::vector<HostArray> products(a.shape()[0]);
    for (int64_t i = 0; i < std::ssize(products); ++i) {
      test::Matrix c(a.shape()[1], b.shape()[2]);
      test::AddProduct(1, test::Matrix::From(left, i), test::Matrix::From(right, i), c);
      products[i] = test::MakeArray(a.dtype, {c.rows, c.columns}, c.values);
    }
    return test::Stack(products);
  }

  // The matrix after the last one of the result must stay as it was.
  void ExpectAgrees(const View& a, const View& b, double tolerance = 0) {
    SCOPED_TRACE(testing::Message() << a.layout << " times " << b.layout);
    constexpr double kUnwritten = 0.5;
    const int64_t count = a.shape()[0];
    const Buffer room =
        Must(Buffer::Uninitialized(stream(), {a.dtype, {count + 1, a.shape()[1], b.shape()[2]}}));
    Must(Fill(stream(), room.view(), kUnwritten));
    const MutableView c = room.view().With(room.view().layout.Sliced(0, 0, count));
    ASSERT_TRUE(Must(batched::Multiply(static_cast<CudaStream&>(stream()), a, b, c)));
    const HostArray expected = OnHost(a, b);
    EXPECT_TRUE(test::SameValues(Must(ToHost(stream(), c)), expected, 0,
                                 tolerance + std::numeric_limits<double>::min()));
    const HostArray after = Must(ToHost(stream(), c.With(room.view().layout.Indexed(0, count))));
    EXPECT_THAT(after.ToDoubles(), testing::Each(kUnwritten));
    held_.clear();
  }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

 private:
  std::mt19937_64 random_{static_cast<uint64_t>(GetParam().size())};
  std::vector<Buffer> held_;
};

// The count is a prime, so the last block is short unless a block has one matrix.
TEST_P(ProductTest, SmallSquaresOfEveryOrder) {
  for (int64_t n = 2; n <= 32; ++n) {
    const int64_t count = n < 8 ? 1021 : 61;
    ExpectAgrees(Matrices(count, n, n, kPlain), Matrices(count, n, n, kPlain));
  }
}

TEST_P(ProductTest, SmallRectanglesInEveryForm) {
  for (int forms = 0; forms < 32; ++forms) {
    const int64_t count = 1 + Below(600);
    const int64_t depth = 1 + Below(32);
    const View a = Matrices(count, 1 + Below(32), depth, forms % 4);
    ExpectAgrees(a, Matrices(count, depth, 1 + Below(32), forms / 4 % 4));
  }
}

TEST_P(ProductTest, TallProductsOfEveryKindOfTeam) {
  for (const int64_t width : {1, 3, 16, 17, 32, 33, 50, 64}) {
    const int64_t depth = 4096 + Below(4096);
    const View x = Matrices(1, width, depth, kTransposed);
    ExpectAgrees(x, x.With(x.layout.Transposed()));
    ExpectAgrees(Matrices(1, width, depth, kTransposed), Matrices(1, depth, 1 + Below(64), kPlain));
  }
}

TEST_P(ProductTest, TallProductsInBatches) {
  for (const int64_t count : {3, 600}) {
    ExpectAgrees(Matrices(count, 2, 4100, kTransposed), Matrices(count, 4100, 3, kPlain));
    ExpectAgrees(Matrices(count, 2, 4100, kTransposed), Matrices(count, 4100, 3, kBroadcast));
  }
}

// On both sides of where the server takes sums along the rows.
TEST_P(ProductTest, AMatrixTimesAVector) {
  for (const Shape& shape : {Shape{1, 2101, 511}, Shape{1, 2101, 512}, Shape{1, 1023, 1025},
                             Shape{1, 1024, 1025}, Shape{1, 1, 1'100'001}, Shape{5, 301, 777}}) {
    for (const int form : {kPlain, kTransposed, kBroadcast}) {
      const View a = Matrices(shape[0], shape[1], shape[2], form);
      const View b = Slice(Matrices(shape[0], shape[2], 2, kTransposed - form % 2), 2, 1, 1);
      const Buffer c = Must(Matmul(stream(), a, b));
      EXPECT_TRUE(test::SameValues(Must(ToHost(stream(), c.view())), OnHost(a, b), 0,
                                   std::numeric_limits<double>::min()))
          << a.layout;
    }
  }
}

TEST_P(ProductTest, KeepsFullPrecision) {
  const double epsilon = GetParam().epsilon();
  const View small = Upload(test::GaussianArray(GetParam(), {61, 32, 32}, 1));
  ExpectAgrees(small, small, 32 * 32 * epsilon);
  const View tall = Upload(test::GaussianArray(GetParam(), {1, 5000, 64}, 2));
  ExpectAgrees(tall.With(tall.layout.Transposed()), tall, 32 * 5000 * epsilon);
}

INSTANTIATE_TEST_SUITE_P(Floats, ProductTest, testing::Values(DType::kF32, DType::kF64),
                         [](const testing::TestParamInfo<DType>& dtype) {
                           return dtype.param.name();
                         });

}  // namespace
}  // namespace linalgd::core
