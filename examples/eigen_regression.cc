// Least squares on Eigen's matrices, which are uploaded from and downloaded into where they lie.
// Each says its own strides, so a column-major matrix, a block or a row arrives as what it is.
//
// Uses the server at LINALGD_ADDRESS, or with --local one of its own.

#include <Eigen/Core>
#include <algorithm>
#include <iostream>
#include <string_view>

#include "linalgd/client.h"

namespace {

constexpr int kRows = 20'000;
constexpr int kFeatures = 12;

// Returns the largest error of what was downloaded.
absl::StatusOr<double> Fit(linalgd::Session& session) {
  // A table of features, with the target in its last column.
  const Eigen::VectorXd truth = Eigen::VectorXd::LinSpaced(kFeatures, -1, 2);
  Eigen::MatrixXd table = Eigen::MatrixXd::Random(kRows, kFeatures + 1);
  table.col(kFeatures) = table.leftCols(kFeatures).lazyProduct(truth);

  LINALGD_ASSIGN_OR_RETURN(const linalgd::Array features,
                           session.Upload(table.leftCols(kFeatures)));
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Array target, session.Upload(table.col(kFeatures)));
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Factorization qr,
                           session.Factorize(features, linalgd::Method::kQr));
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Array weights, qr.Solve(target));
  LINALGD_ASSIGN_OR_RETURN(const linalgd::Array r, qr.Extract(linalgd::Part::kR));

  // One matrix takes both results: R in a block, and the weights in the row below.
  Eigen::MatrixXd results(kFeatures + 1, kFeatures);
  LINALGD_RETURN_IF_ERROR(r.ReadTo(results.topRows(kFeatures)));
  LINALGD_RETURN_IF_ERROR(weights.ReadTo(results.row(kFeatures)));
  std::cout << "weights " << results.row(kFeatures) << " on " << session.device_name() << '\n';

  // R's columns are as long as the features', which its rows are not.
  const Eigen::RowVectorXd lengths = table.leftCols(kFeatures).colwise().norm();
  return std::max((results.row(kFeatures) - truth.transpose()).norm(),
                  (results.topRows(kFeatures).colwise().norm() - lengths).norm());
}

}  // namespace

int main(int argc, char** argv) {
  const bool local = argc > 1 && std::string_view(argv[1]) == "--local";
  absl::StatusOr<linalgd::Session> session =
      local ? linalgd::Session::Local() : linalgd::Session::Connect();
  const absl::StatusOr<double> error = session.ok() ? Fit(*session) : session.status();
  if (!error.ok()) {
    std::cerr << error.status() << '\n';
    return 1;
  }
  std::cout << "error " << *error << '\n';
  return *error < 1e-9 ? 0 : 1;
}
