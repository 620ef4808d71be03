// LAPACK's ratios for every factorization and solve, on LAPACK's kinds of matrix.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/factor_checks.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::test {
namespace {

struct Problem {
  Method method;
  DType dtype;
  int64_t rows;
  int64_t columns;
};

void PrintTo(const Problem& problem, std::ostream* out) {
  *out << Name(problem.method) << "_" << problem.dtype.name() << "_" << problem.rows << "x"
       << problem.columns;
}

std::vector<Problem> Problems() {
  std::vector<Problem> problems;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const int64_t n : kOrders) {
      for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
        problems.push_back({method, dtype, n, n});
      }
      if (n == 1) continue;
      problems.push_back({Method::kQr, dtype, n, (n + 1) / 2});
      problems.push_back({Method::kQr, dtype, (n + 1) / 2, n});
    }
    problems.push_back({Method::kQr, dtype, 4099, 3});
    problems.push_back({Method::kQr, dtype, 1031, 33});
    problems.push_back({Method::kQr, dtype, 3, 1031});
  }
  return problems;
}

bool IsIllConditioned(MatrixKind kind) {
  return kind == MatrixKind::kIllConditioned || kind == MatrixKind::kNearlySingular;
}

// Right-hand sides for `a` whose solutions are of size 1, however `a` is scaled. A tall matrix gets
// a large residual only where the least squares ratio is meaningful with one.
HostArray RightHandSides(const HostArray& a, MatrixKind kind, int64_t sides) {
  const int64_t rows = a.shape()[0];
  const int64_t columns = a.shape()[1];
  if (rows <= columns) return Product(a, GaussianArray(a.dtype(), {columns, sides}, 7));
  const HostArray noise = GaussianArray(a.dtype(), {rows, sides}, 7);
  if (IsIllConditioned(kind)) return Product(a, Product(Transposed(a), noise));
  const double norm = Norm1(Matrix::From(a));
  std::vector<double> values = noise.ToDoubles();
  for (double& value : values) value *= norm;
  return MakeArray(a.dtype(), noise.shape(), values);
}

// One factorization of some test matrices: a batch of them, or a single one without a batch axis.
class Trial {
 public:
  Trial(Session& session, Method method, std::vector<TestMatrix> matrices)
      : session_(session),
        matrices_(std::move(matrices)),
        f_(Must(session.Factorize(Join(Inputs()), method))),
        info_(Must(f_.Info())) {
    Must(info_.size() == matrices_.size());
    for (const HostArray& part : ExtractParts(f_)) parts_.push_back(Split(part));
  }

  void CheckFactors() const {
    for (size_t i = 0; i < matrices_.size(); ++i) {
      SCOPED_TRACE(Describe(i));
      if (f_.method() == Method::kQr && matrices_[i].kind == MatrixKind::kNearlySingular) {
        EXPECT_GE(info_[i], 0);
      } else {
        EXPECT_EQ(info_[i], matrices_[i].info);
      }
      std::vector<HostArray> parts;
      parts.reserve(parts_.size());
      for (const std::vector<HostArray>& part : parts_) parts.push_back(part[i]);
      if (f_.method() == Method::kCholesky && info_[i] != 0) {
        EXPECT_TRUE(IsAllNan(parts[0]));
      } else {
        EXPECT_LT(FactorRatio(f_.method(), matrices_[i].a, parts), kRatioLimit);
      }
    }
  }

  // With the whole matrix and with each triangular factor, plain and transposed.
  void CheckSolves(const std::vector<int64_t>& side_counts) const {
    CheckSolvesWith(std::nullopt, Inputs(), side_counts);
    const std::vector<Part> parts = PartsOf(f_.method());
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i] == Part::kP || parts[i] == Part::kQ) continue;
      CheckSolvesWith(parts[i], parts_[i], side_counts);
    }
  }

 private:
  void CheckSolvesWith(std::optional<Part> factor, std::vector<HostArray> systems,
                       const std::vector<int64_t>& side_counts) const {
    for (const int64_t sides : side_counts) CheckSolve({.factor = factor}, systems, sides);
    for (HostArray& system : systems) system = Transposed(system);
    for (const int64_t sides : side_counts) {
      CheckSolve({.transpose = true, .factor = factor}, systems, sides);
    }
  }

  void CheckSolve(SolveOptions options, const std::vector<HostArray>& systems,
                  int64_t sides) const {
    options.allow_failed = std::ranges::count(info_, 0) != std::ssize(info_);
    std::vector<HostArray> b;
    b.reserve(systems.size());
    for (size_t i = 0; i < systems.size(); ++i) {
      const HostArray& a = systems[i];
      b.push_back(info_[i] == 0 ? RightHandSides(a, matrices_[i].kind, sides)
                                : GaussianArray(a.dtype(), {a.shape()[0], sides}, 7));
    }
    const std::vector<HostArray> x = Split(Download(f_.Solve(Join(b), options)));
    for (size_t i = 0; i < systems.size(); ++i) {
      SCOPED_TRACE(absl::StrCat(Describe(i), ", solving with ",
                                options.factor ? Name(*options.factor) : "A",
                                options.transpose ? "^T" : "", " for ", sides, " sides"));
      const HostArray& a = systems[i];
      if (info_[i] != 0) {
        EXPECT_TRUE(IsAllNan(x[i]));
      } else if (a.shape()[0] > a.shape()[1]) {
        EXPECT_LT(LeastSquaresRatio(a, x[i], b[i]), kRatioLimit);
      } else {
        EXPECT_LT(SolveRatio(a, x[i], b[i]), kRatioLimit);
      }
    }
  }

  bool alone() const { return matrices_.size() == 1; }
  std::string Describe(size_t i) const {
    return absl::StrCat(Name(matrices_[i].kind), alone() ? ", alone" : ", in a batch");
  }

  std::vector<HostArray> Inputs() const {
    std::vector<HostArray> inputs;
    inputs.reserve(matrices_.size());
    for (const TestMatrix& matrix : matrices_) inputs.push_back(matrix.a);
    return inputs;
  }

  Array Join(const std::vector<HostArray>& items) const {
    return Must(alone() ? session_.AsArray(items[0]) : session_.AsArray(Stack(items)));
  }

  std::vector<HostArray> Split(const HostArray& joined) const {
    if (alone()) return {joined};
    std::vector<HostArray> items;
    items.reserve(matrices_.size());
    for (int64_t i = 0; i < std::ssize(matrices_); ++i) items.push_back(Item(joined, i));
    return items;
  }

  Session& session_;
  std::vector<TestMatrix> matrices_;
  Factorization f_;
  Info info_;
  std::vector<std::vector<HostArray>> parts_;  // By part, then by matrix.
};

// Two good matrices around one that fails.
std::vector<TestMatrix> ThreeOf(std::vector<TestMatrix> matrices) {
  std::erase_if(matrices, [](const TestMatrix& matrix) {
    return matrix.kind != MatrixKind::kRandom && matrix.kind != MatrixKind::kZeroMiddleColumn &&
           matrix.kind != MatrixKind::kIllConditioned;
  });
  return matrices;
}

class AccuracyTest : public ServerTest, public testing::WithParamInterface<Problem> {};

TEST_P(AccuracyTest, MeetsLapacksRatiosAloneAndInABatch) {
  const auto [method, dtype, rows, columns] = GetParam();
  const auto check = [&](std::vector<TestMatrix> matrices, const std::vector<int64_t>& sides) {
    const Trial trial(session(), GetParam().method, std::move(matrices));
    trial.CheckFactors();
    if (GetParam().rows >= GetParam().columns) trial.CheckSolves(sides);
  };
  const std::vector<TestMatrix> all = TestMatrices(method, dtype, rows, columns);

  // Checking costs n^3, so large orders take fewer kinds in the batch, and the largest alone too.
  const int64_t order = std::min(rows, columns);
  int64_t sides = 1;
  for (const TestMatrix& matrix : order > 513 ? ThreeOf(all) : all) {
    check({matrix}, {sides});
    sides = sides == 1 ? 3 : 1;
  }
  if (order <= 513) check(order > 129 ? ThreeOf(all) : all, {1, 3});
}

INSTANTIATE_TEST_SUITE_P(, AccuracyTest, testing::ValuesIn(Problems()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalgd::test
