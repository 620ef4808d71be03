// Factorize once, solve many times: heat spreads along a rod in implicit time steps, each of which
// solves with the same matrix. Only the temperatures at the start and the end cross the wire.
//
// Uses the server at LINALGD_ADDRESS, or with --local one of its own.

#include <cmath>
#include <iostream>
#include <numbers>
#include <string_view>
#include <vector>

#include "linalgd/client.h"

namespace {

constexpr int64_t kPoints = 500;
constexpr int kSteps = 200;
// The time step, over the square of the distance between points.
constexpr double kRatio = 50;

// Returns the relative error of the mean temperature at the end.
absl::StatusOr<double> Simulate(linalgd::Session& session) {
  // Cholesky reads only the lower triangle, so the diagonal and the one below it are all there is.
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Array matrix, session.Zeros({kPoints, kPoints}));
  LINALGD_RETURN_IF_ERROR(matrix.Diagonal()->Fill(1 + 2 * kRatio));
  LINALGD_RETURN_IF_ERROR(matrix.Slice(0, 1, kPoints - 1)->Diagonal()->Fill(-kRatio));
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Factorization step,
                           session.Factorize(matrix, linalgd::Method::kCholesky));

  const double angle = std::numbers::pi / (kPoints + 1);
  std::vector<double> start(kPoints);
  for (int64_t i = 0; i < kPoints; ++i) start[i] = std::sin(angle * static_cast<double>(i + 1));
  LINALGD_ASSIGN_OR_RETURN(const auto host, linalgd::HostArray::FromValues({kPoints}, start));
  LINALGD_ASSIGN_OR_RETURN(linalgd::Array temperature, session.AsArray(host));

  // These calls only queue work. Read is the first to wait.
  for (int i = 0; i < kSteps; ++i) {
    LINALGD_ASSIGN_OR_RETURN(temperature, step.Solve(temperature));
  }
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Array mean, temperature.Mean());
  LINALGD_ASSIGN_OR_RETURN(const linalgd::HostArray result, mean.Read());

  // A half sine keeps its shape, and shrinks by a known factor in each step.
  const double decay = std::pow(1 + 2 * kRatio * (1 - std::cos(angle)), -kSteps);
  const double expected = decay / std::tan(angle / 2) / kPoints;
  std::cout << "mean temperature " << result.values<double>()[0] << " on " << session.device_name()
            << '\n';
  return std::abs(result.values<double>()[0] / expected - 1);
}

}  // namespace

int main(int argc, char** argv) {
  const bool local = argc > 1 && std::string_view(argv[1]) == "--local";
  absl::StatusOr<linalgd::Session> session =
      local ? linalgd::Session::Local() : linalgd::Session::Connect();
  const absl::StatusOr<double> error = session.ok() ? Simulate(*session) : session.status();
  if (!error.ok()) {
    std::cerr << error.status() << '\n';
    return 1;
  }
  std::cout << "relative error " << *error << '\n';
  return *error < 1e-9 ? 0 : 1;
}
