// A solve with a published factorization gives the same bits alone and in a crowd.
#include <cmath>
#include <future>
#include <optional>
#include <tuple>
#include <vector>

#include "tests/support/server_fixture.h"
#include "tests/support/test_matrices.h"

namespace linalgd::test {
namespace {

class MergedSolveTest : public ServerTest,
                        public testing::WithParamInterface<std::tuple<Method, DType, int64_t>> {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    // The triangle of a Gaussian matrix would be too ill-conditioned to give finite solutions.
    const Method like = method == Method::kLower ? Method::kCholesky : method;
    factors = Must(session().Factorize(Upload(RandomMatrices(like, dtype, {n, n})), method));
  }

  const Method method = std::get<0>(GetParam());
  const DType dtype = std::get<1>(GetParam());
  const int64_t n = std::get<2>(GetParam());
  const std::vector<SolveOptions> all_options = {{}, {.transpose = true}, {.factor = Part::kL}};
  std::optional<Factorization> factors;
};

// What merging relies on, whichever solves happen to meet.
TEST_P(MergedSolveTest, AColumnHasTheSameBitsAtEachWidthOfAPass) {
  const int64_t widest = OnGpu() ? 64 : 16;
  std::vector<double> values = GaussianArray(dtype, {n, widest}, 1).ToDoubles();
  values[7 * widest + 1] = NAN;
  values[9 * widest + 6] = INFINITY;
  const Array b = Upload(dtype, {n, widest}, values);
  for (const SolveOptions& options : all_options) {
    for (const int64_t width : {int64_t{3}, int64_t{4}, int64_t{5}, widest - 1, widest}) {
      const Array x = Must(factors->Solve(Must(b.Slice(1, 0, width)), options));
      for (const int64_t column : {int64_t{0}, width - 1}) {
        EXPECT_TRUE(SameBits(Download(x.Index(1, column)),
                             Download(factors->Solve(Must(b.Index(1, column)), options))))
            << "column " << column << " of " << width;
      }
    }
  }
}

TEST_P(MergedSolveTest, EachClientOfACrowdGetsItsBitsAlone) {
  Must(session().Publish("merged", {{"", &*factors}}));
  const std::vector<Shape> shapes = {{n}, {n, 1}, {n, 3}, {1, n, 2}, {2, n}, {2, n, 1}};
  std::vector<std::future<void>> clients;
  std::promise<void> go;
  const std::shared_future<void> started = go.get_future();
  for (size_t i = 0; i < 2 * shapes.size(); ++i) {
    const Shape& shape = shapes[i % shapes.size()];
    SolveOptions options = all_options[i % 4 == 3 ? 1 : 0];
    options.vectors = shape.back() == n;
    const bool sends_nan = i == 1;
    const HostArray b = sends_nan ? MakeArray(dtype, shape, std::vector<double>(n, NAN))
                                  : GaussianArray(dtype, shape, i);
    const HostArray expected = Download(factors->Solve(Upload(b), options));
    clients.push_back(std::async(std::launch::async, [=] {
      Session own = Connect();
      const Attachment model = Must(own.Attach("merged"));
      const Array sides = Must(own.AsArray(b));
      started.wait_for(std::chrono::minutes(1));
      std::vector<Array> solutions;
      solutions.reserve(8);
      while (solutions.size() < 8) {
        solutions.push_back(Must(model.factorizations.at("").Solve(sides, options)));
      }
      for (const Array& x : solutions) {
        EXPECT_TRUE(sends_nan ? SameValues(Download(x), expected) : SameBits(Download(x), expected))
            << "client " << i;
      }
    }));
  }
  go.set_value();
  for (std::future<void>& client : clients) client.get();
  Must(session().Unpublish("merged"));
}

// The smallest order that is merged, and one that ends within a tile and spans two strips.
INSTANTIATE_TEST_SUITE_P(
    Problems, MergedSolveTest,
    testing::Combine(testing::Values(Method::kLu, Method::kCholesky, Method::kLower),
                     testing::Values(DType::kF32, DType::kF64), testing::Values(288, 1061)));

}  // namespace
}  // namespace linalgd::test
