// What every case of linalg-bench shares: the device, the filters, the clock and the report.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"

namespace linalgd::bench {

// The dtypes that every case is run in.
std::vector<DType> MeasuredDTypes();

struct Options {
  int ordinal = 0;
  bool json = false;
  // An empty list lets everything through.
  std::vector<std::string> cases;
  std::vector<std::string> dtypes;
  std::vector<int64_t> sizes;
};

// One of the calls that are timed against each other. Both functions queue work on the harness's
// stream.
struct TimedCall {
  std::function<absl::Status()> run;
  // If set, runs before each `run`, untimed: it restores what an in-place routine overwrites.
  std::function<absl::Status()> prepare;
};

// One line of the report.
struct Measurement {
  std::string name;  // The case.
  DType dtype;
  std::vector<std::pair<std::string, int64_t>> sizes;  // Such as "n", "count" and "rhs".
  double ms = 0;
  std::string baseline;
  double baseline_ms = 0;
  std::optional<double> copy_ms;
  std::vector<std::pair<std::string, double>> figures;  // Anything else that was measured.
};

class Harness {
 public:
  static absl::StatusOr<std::unique_ptr<Harness>> Open(Options options);
  ~Harness();

  core::Device& device() { return *device_; }
  core::Stream& stream() { return *stream_; }
  // The CUDA stream behind stream(), and handles for baselines that are bound to it.
  cudaStream_t queue() const { return queue_; }
  cublasHandle_t blas() const { return blas_; }
  cusolverDnHandle_t solver() const { return solver_; }

  // Whether the filters let this case through. A case without a choice of sizes gives no `n`.
  bool Wants(const std::string& name, DType dtype, std::optional<int64_t> n = {}) const;
  // The sizes that the command line asks for, or else `usual`.
  std::vector<int64_t> Sizes(std::vector<int64_t> usual) const;

  // Seeded standard normal numbers, f32 or f64, made on the device.
  absl::StatusOr<core::Buffer> Gaussian(DType dtype, const Shape& shape, uint64_t seed);
  // The largest absolute value of `x`, or NaN if it holds one.
  absl::StatusOr<double> MaxAbs(const core::View& x);
  // One device copy of a contiguous view, by the CUDA runtime.
  TimedCall DeviceCopy(const core::View& source, const core::MutableView& destination) const;

  // The median time of each call in ms, by CUDA events. After a round of warm-up they run in
  // turn, for 3 to 31 rounds, the fewer the longer a round takes.
  absl::StatusOr<std::vector<double>> Time(const std::vector<TimedCall>& calls);

  // Prints a line of JSON, or a row of the table.
  void Report(const Measurement& measurement);

 private:
  explicit Harness(Options options) : options_(std::move(options)) {}

  const Options options_;
  std::unique_ptr<core::Device> device_;
  std::unique_ptr<core::Stream> stream_;
  cudaStream_t queue_ = nullptr;
  cublasHandle_t blas_ = nullptr;
  cusolverDnHandle_t solver_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
  bool header_printed_ = false;
};

}  // namespace linalgd::bench
