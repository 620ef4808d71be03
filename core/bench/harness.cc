#include "core/bench/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "core/bench/device_code.h"
#include "core/cuda/cuda_device.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/host_copy.h"
#include "core/ops/reduce.h"

namespace linalgd::bench {
namespace {

constexpr int kMinRounds = 3;
constexpr int kMaxRounds = 31;
constexpr double kEnoughMs = 100;

template <typename T>
bool Allows(const std::vector<T>& filter, const T& value) {
  return filter.empty() || absl::c_linear_search(filter, value);
}

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

std::vector<DType> MeasuredDTypes() {
  std::vector<DType> dtypes;
  for (const DType::Row& row : DType::table()) {
    if (DType(row.kind).is_wide_float()) dtypes.emplace_back(row.kind);
  }
  return dtypes;
}

absl::StatusOr<std::unique_ptr<Harness>> Harness::Open(Options options) {
  using core::VendorStatus;
  std::unique_ptr<Harness> self(new Harness(std::move(options)));
  LINALGD_ASSIGN_OR_RETURN(self->device_, core::OpenCudaDevice(self->options_.ordinal));
  LINALGD_ASSIGN_OR_RETURN(self->stream_, self->device_->NewStream({}));
  self->queue_ = core::QueueOf(*self->stream_);
  LINALGD_RETURN_IF_ERROR(VendorStatus(cublasCreate(&self->blas_), "cublasCreate"));
  LINALGD_RETURN_IF_ERROR(
      VendorStatus(cublasSetStream(self->blas_, self->queue_), "cublasSetStream"));
  LINALGD_RETURN_IF_ERROR(VendorStatus(cusolverDnCreate(&self->solver_), "cusolverDnCreate"));
  LINALGD_RETURN_IF_ERROR(
      VendorStatus(cusolverDnSetStream(self->solver_, self->queue_), "cusolverDnSetStream"));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventCreate(&self->start_));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventCreate(&self->stop_));
  return self;
}

Harness::~Harness() {
  if (start_ != nullptr) cudaEventDestroy(start_);
  if (stop_ != nullptr) cudaEventDestroy(stop_);
  if (solver_ != nullptr) cusolverDnDestroy(solver_);
  if (blas_ != nullptr) cublasDestroy(blas_);
}

bool Harness::Wants(const std::string& name, DType dtype, std::optional<int64_t> n) const {
  return Allows(options_.cases, name) && Allows(options_.dtypes, dtype.name()) &&
         (!n || Allows(options_.sizes, *n));
}

std::vector<int64_t> Harness::Sizes(std::vector<int64_t> usual) const {
  if (!options_.sizes.empty()) usual = options_.sizes;
  return usual;
}

absl::StatusOr<core::Buffer> Harness::Gaussian(DType dtype, const Shape& shape, uint64_t seed) {
  LINALGD_ASSIGN_OR_RETURN(core::Buffer x, core::Buffer::Uninitialized(*stream_, {dtype, shape}));
  const cudaError_t error = VisitReal(dtype, [&]<typename T>(T) {
    return LaunchGaussian(queue_, reinterpret_cast<T*>(x.view().data()), ElementCount(shape), seed);
  });
  LINALGD_RETURN_IF_ERROR(core::CudaStatus(error, "making input"));
  return x;
}

absl::StatusOr<double> Harness::MaxAbs(const core::View& x) {
  double largest = 0;
  for (const ReduceKind kind : {ReduceKind::kMin, ReduceKind::kMax}) {
    LINALGD_ASSIGN_OR_RETURN(const core::Buffer end, core::Reduce(*stream_, kind, x));
    LINALGD_ASSIGN_OR_RETURN(const HostArray value, core::ToHost(*stream_, end.view()));
    largest = std::max(std::abs(value.ToDoubles()[0]), largest);
  }
  return largest;
}

TimedCall Harness::DeviceCopy(const core::View& source,
                              const core::MutableView& destination) const {
  return {[to = destination.data(), from = source.data(),
           bytes = ByteCount(source.dtype, source.shape()), queue = queue_] {
    return core::CudaStatus(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, queue),
                            "cudaMemcpyAsync");
  }};
}

absl::StatusOr<std::vector<double>> Harness::Time(const std::vector<TimedCall>& calls) {
  std::vector<std::vector<double>> samples(calls.size());
  double spent = 0;
  for (int round = -1; round < kMaxRounds && (round < kMinRounds || spent < kEnoughMs); ++round) {
    for (size_t i = 0; i < calls.size(); ++i) {
      if (calls[i].prepare) LINALGD_RETURN_IF_ERROR(calls[i].prepare());
      // Each call starts on an idle stream, so that its launch is not hidden behind other work. The
      // first launch after a long kernel is up to 0.1 ms slower: the empty kernel absorbs some of
      // that.
      LINALGD_RETURN_IF_CUDA_ERROR(LaunchEmptyKernel(queue_));
      LINALGD_RETURN_IF_CUDA_ERROR(cudaStreamSynchronize(queue_));
      LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(start_, queue_));
      LINALGD_RETURN_IF_ERROR(calls[i].run());
      LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(stop_, queue_));
      LINALGD_RETURN_IF_CUDA_ERROR(cudaEventSynchronize(stop_));
      float ms = 0;
      LINALGD_RETURN_IF_CUDA_ERROR(cudaEventElapsedTime(&ms, start_, stop_));
      if (round < 0) continue;
      samples[i].push_back(ms);
      spent += ms;
    }
  }
  std::vector<double> medians(samples.size());
  std::transform(samples.begin(), samples.end(), medians.begin(), Median);
  return medians;
}

void Harness::Report(const Measurement& measurement) {
  const Measurement& m = measurement;
  if (options_.json) {
    const auto rounded = [](double x) { return std::stod(absl::StrFormat("%.5g", x)); };
    nlohmann::ordered_json line = {{"case", m.name}, {"dtype", m.dtype.name()}};
    for (const auto& [key, size] : m.sizes) line[key] = size;
    line["ms"] = rounded(m.ms);
    line["baseline"] = m.baseline;
    line["baseline_ms"] = rounded(m.baseline_ms);
    if (m.copy_ms) line["copy_ms"] = rounded(*m.copy_ms);
    for (const auto& [key, figure] : m.figures) line[key] = rounded(figure);
    line["device"] = device_->name();
    absl::PrintF("%s\n", line.dump());
  } else {
    if (!std::exchange(header_printed_, true)) {
      absl::PrintF("%s\n%-25s %-5s %-26s %10s %11s %8s  %s\n", device_->name(), "case", "dtype",
                   "size", "ms", "baseline ms", "speed-up", "baseline");
    }
    std::string sizes;
    for (const auto& [key, size] : m.sizes) absl::StrAppend(&sizes, key, "=", size, " ");
    absl::PrintF("%-25s %-5s %-26s %10.4f %11.4f %8.2f  %s\n", m.name, m.dtype.name(), sizes, m.ms,
                 m.baseline_ms, m.baseline_ms / m.ms, m.baseline);
  }
  std::fflush(stdout);
}

}  // namespace linalgd::bench
