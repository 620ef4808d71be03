// linalg-bench: times each GPU operation beside the vendor's call for the same job.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <iterator>

#include "core/bench/cases/array_cases.h"
#include "core/bench/cases/batched_cases.h"
#include "core/bench/cases/cholesky_cases.h"
#include "core/bench/cases/cliff_cases.h"
#include "core/bench/cases/complex_cases.h"
#include "core/bench/cases/large_cases.h"
#include "core/bench/cases/product_cases.h"
#include "core/bench/cases/qr_cases.h"
#include "core/bench/cases/sharing_case.h"
#include "core/bench/cases/spectral_cases.h"
#include "core/bench/cases/streaming_cases.h"
#include "core/bench/cases/update_cases.h"
#include "core/bench/harness.h"

namespace linalgd::bench {
namespace {

const std::vector<std::string> kCases = {"fill",
                                         "fill_pitched",
                                         "scal",
                                         "map",
                                         "transpose",
                                         "mean",
                                         "mean_axis0",
                                         "mean_axis1",
                                         "launch",
                                         "compare",
                                         "where",
                                         "mixed",
                                         "short_rows",
                                         "scan",
                                         "sort",
                                         "mask",
                                         "normal",
                                         "batched_lu",
                                         "batched_cholesky",
                                         "batched_qr",
                                         "batched_lu_solve",
                                         "batched_cholesky_solve",
                                         "batched_lu_few",
                                         "batched_cholesky_few",
                                         "batched_qr_few",
                                         "batched_qr_tall",
                                         "batched_least_squares",
                                         "batched_logdet",
                                         "batched_rcond",
                                         "batched_eigh",
                                         "batched_svd",
                                         "batched_eigh_few",
                                         "batched_svd_few",
                                         "eigh",
                                         "svd",
                                         "lu",
                                         "cholesky",
                                         "qr",
                                         "lu_solve",
                                         "cholesky_solve",
                                         "cholesky_and_solve",
                                         "qr_and_solve",
                                         "least_squares",
                                         "cholesky_update",
                                         "cholesky_downdate",
                                         "cholesky_append",
                                         "means_during_lu",
                                         "mean_p99_during_lu"};

// Runs every family of cases, also after one has failed.
int Run(const Options& options) {
  const absl::StatusOr<std::unique_ptr<Harness>> harness = Harness::Open(options);
  bool failed = false;
  const auto note = [&](const absl::Status& status) {
    if (!status.ok()) std::cerr << "linalg-bench: " << status << '\n';
    failed = failed || !status.ok();
  };
  note(harness.status());
  if (harness.ok()) {
    for (const auto family : {RunSharingCase, RunStreamingCases, RunArrayCases, RunBatchedCases,
                              RunProductCases, RunLargeCases, RunSpectralCases, RunComplexCases,
                              RunUpdateCases, RunCholeskyCases, RunQrCases, RunCliffCases})
      note(family(**harness));
  }
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace linalgd::bench

int main(int argc, char** argv) {
  linalgd::bench::Options options;
  CLI::App app("Times linalgd's GPU operations beside the vendor's, after checking their results.",
               "linalg-bench");
  app.set_version_flag("--version", "linalg-bench " LINALGD_BENCH_VERSION);
  app.add_flag("--json", options.json, "Write one JSON object per line, not a table");
  std::vector<std::string> cases = linalgd::bench::kCases;
  std::ranges::copy(linalgd::bench::kProductCases, std::back_inserter(cases));
  cases.emplace_back(linalgd::bench::kCholeskyCase);
  std::ranges::copy(linalgd::bench::kQrCases, std::back_inserter(cases));
  std::ranges::copy(linalgd::bench::kCliffCases, std::back_inserter(cases));
  app.add_option("--case", options.cases, "Run only these cases")
      ->delimiter(',')
      ->check(CLI::IsMember(cases));
  std::vector<std::string> dtypes = {"c64", "c128"};
  for (const linalgd::DType dtype : linalgd::bench::MeasuredDTypes())
    dtypes.push_back(dtype.name());
  app.add_option("--dtype", options.dtypes, "Run only these dtypes")
      ->delimiter(',')
      ->check(CLI::IsMember(dtypes));
  app.add_option("-n,--size", options.sizes, "Use these orders of matrix")
      ->delimiter(',')
      ->check(CLI::Range(1, 46340));
  app.add_option("--gpu", options.ordinal, "The ordinal of the GPU")->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return linalgd::bench::Run(options);
}
