#include "core/bench/cases/array_cases.h"

#include <curand.h>

#include <cmath>
#include <memory>

#include "core/bench/cub_calls.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/index.h"
#include "core/ops/random.h"
#include "core/ops/reduce.h"
#include "core/ops/sort.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::CudaStatus;
using core::MutableView;
using core::View;
using Job = std::function<absl::StatusOr<Buffer>()>;

constexpr int64_t kBytes = int64_t{1} << 30;

absl::Status CurandStatus(curandStatus_t status) {
  if (status == CURAND_STATUS_SUCCESS) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cuRAND failed with status ", status));
}

curandStatus_t CurandNormal(curandGenerator_t generator, float* out, size_t count) {
  return curandGenerateNormal(generator, out, count, 0, 1);
}

curandStatus_t CurandNormal(curandGenerator_t generator, double* out, size_t count) {
  return curandGenerateNormalDouble(generator, out, count, 0, 1);
}

absl::Status ExpectNear(const absl::StatusOr<double>& found, double expected, double tolerance) {
  LINALGD_RETURN_IF_ERROR(found.status());
  if (std::abs(*found - expected) <= tolerance) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("expected ", expected, ", but found ", *found));
}

// The cases of one dtype. `x` and `y` hold Gaussian numbers; a baseline writes to `y`.
class ArrayCases {
 public:
  ArrayCases(Harness& harness, const char* name, View x, MutableView y)
      : harness_(harness),
        stream_(harness.stream()),
        name_(name),
        x_(std::move(x)),
        y_(std::move(y)) {}

  absl::Status Compare() {
    LINALGD_ASSIGN_OR_RETURN(const Buffer mask, Mask());
    LINALGD_RETURN_IF_ERROR(
        ExpectNear(Reduced(ReduceKind::kSum, mask.view()), count() / 2.0, 3 * std::sqrt(count())));
    return TimeAgainstCopy([&] { return Mask(); }, 2 * kBytes + count());
  }

  absl::Status Where() {
    LINALGD_ASSIGN_OR_RETURN(const Buffer mask, Mask());
    const Job where = [&] { return core::Map(stream_, {MapKind::kWhere, {mask.view(), x_, y_}}); };
    LINALGD_ASSIGN_OR_RETURN(const Buffer least, core::Map(stream_, MapKind::kMinimum, x_, y_));
    LINALGD_RETURN_IF_ERROR(ExpectNear(Distance(where, least.view()), 0, 0));
    return TimeAgainstCopy(where, 3 * kBytes + count());
  }

  // Adds 16-bit integers to floats.
  absl::Status Mixed() {
    LINALGD_ASSIGN_OR_RETURN(const Buffer small, core::Clone(stream_, y_, DType::kI16));
    const Job add = [&] {
      return core::Map(stream_, {MapKind::kAdd, {x_, small.view()}, x_.dtype});
    };
    LINALGD_RETURN_IF_ERROR(core::Copy(stream_, small.view(), y_));
    LINALGD_RETURN_IF_ERROR(core::MapInto(stream_, MapKind::kAdd, x_, y_, y_));
    LINALGD_RETURN_IF_ERROR(ExpectNear(Distance(add, y_), 0, 0));
    return TimeAgainstCopy(add, 2 * kBytes + 2 * count());
  }

  absl::Status ShortRows() {
    for (int64_t length = 2; length <= 8; ++length) {
      const int64_t rows = count() / length;
      const View matrix = x_.With(Layout::Contiguous({rows, length}));
      const MutableView expected = y_.With(Layout::Contiguous({rows}));
      LINALGD_RETURN_IF_ERROR(core::Fill(stream_, expected, 0));
      for (int64_t j = 0; j < length; ++j) {
        LINALGD_RETURN_IF_ERROR(core::MapInto(stream_, MapKind::kAdd, expected,
                                              x_.With({j, {rows}, {length}}), expected));
      }
      const Job sum = [&] { return core::Reduce(stream_, ReduceKind::kSum, matrix, 1); };
      LINALGD_RETURN_IF_ERROR(ExpectNear(Distance(sum, expected), 0, 200 * x_.dtype.epsilon()));
      LINALGD_RETURN_IF_ERROR(TimeAgainstCopy(sum, (length + 1) * rows * x_.dtype.size(), length));
    }
    return absl::OkStatus();
  }

  absl::Status Scan() {
    // The sums reach some 1e4, and CUB rounds them a few 1e4 times.
    return TimeAgainstCub([&] { return core::Scan(stream_, ReduceKind::kSum, x_, 0); }, y_,
                          1e8 * x_.dtype.epsilon(), "cub::DeviceScan::InclusiveSum",
                          [&]<typename T>(CubWork& work, const T* x, T* y) {
                            return Cub<T>::InclusiveSum(work, x, static_cast<int>(count()), y);
                          });
  }

  absl::Status Sort() {
    return TimeAgainstCub([&] { return core::Sort(stream_, x_, 0, {}); }, y_, 0,
                          "cub::DeviceRadixSort::SortKeys",
                          [&]<typename T>(CubWork& work, const T* x, T* y) {
                            return Cub<T>::SortKeys(work, x, count(), y);
                          });
  }

  absl::Status Compress() {
    LINALGD_ASSIGN_OR_RETURN(const Buffer mask, Mask());
    LINALGD_ASSIGN_OR_RETURN(const double sum, Reduced(ReduceKind::kSum, mask.view()));
    const auto kept = static_cast<int64_t>(sum);
    LINALGD_ASSIGN_OR_RETURN(const core::Memory found, stream_.Allocate(sizeof(int64_t)));
    return TimeAgainstCub([&] { return core::Compress(stream_, mask.view(), x_, kept); },
                          y_.With(Layout::Contiguous({kept})), 0, "cub::DeviceSelect::Flagged",
                          [&]<typename T>(CubWork& work, const T* x, T* y) {
                            return Cub<T>::Flagged(
                                work, x, reinterpret_cast<const bool*>(mask.view().data()),
                                static_cast<int>(count()), y, found.as<int64_t>());
                          });
  }

  absl::Status Normal() {
    const Job draw = [&] {
      return core::Random(stream_, Distribution::kNormal, {x_.dtype, x_.shape()}, {.seed = 1});
    };
    LINALGD_ASSIGN_OR_RETURN(const Buffer drawn, draw());
    LINALGD_RETURN_IF_ERROR(
        ExpectNear(Reduced(ReduceKind::kNorm, drawn.view()), std::sqrt(count()), 4));
    curandGenerator_t generator = nullptr;
    LINALGD_RETURN_IF_ERROR(
        CurandStatus(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10)));
    const std::unique_ptr<curandGenerator_st, decltype(&curandDestroyGenerator)> owner(
        generator, &curandDestroyGenerator);
    LINALGD_RETURN_IF_ERROR(CurandStatus(curandSetStream(generator, harness_.queue())));
    const auto theirs = [&] {
      return VisitReal(x_.dtype, [&]<typename T>(T) {
        return CurandStatus(CurandNormal(generator, reinterpret_cast<T*>(y_.data()), count()));
      });
    };
    return TimeAndReport(draw, "curandGenerateNormal (Philox)", {theirs});
  }

 private:
  int64_t count() const { return x_.layout.count(); }
  absl::StatusOr<Buffer> Mask() { return core::Map(stream_, MapKind::kLess, x_, y_); }

  absl::StatusOr<double> Reduced(ReduceKind kind, const View& view) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer result, core::Reduce(stream_, kind, view));
    LINALGD_ASSIGN_OR_RETURN(const HostArray host, core::ToHost(stream_, result.view()));
    return host.ToDoubles()[0];
  }

  absl::StatusOr<double> Distance(const Job& job, const View& expected) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer result, job());
    LINALGD_RETURN_IF_ERROR(
        core::MapInto(stream_, MapKind::kSubtract, result.view(), expected, result.view()));
    return harness_.MaxAbs(result.view());
  }

  // The baseline copies so much that it reads and writes `bytes` too.
  absl::Status TimeAgainstCopy(const Job& job, int64_t bytes, std::optional<int64_t> length = {}) {
    const ArrayType half = {DType::kU8, {bytes / 2}};
    LINALGD_ASSIGN_OR_RETURN(const Buffer from, core::Random(stream_, Distribution::kIntegers, half,
                                                             {.low = 0, .high = 255}));
    LINALGD_ASSIGN_OR_RETURN(const Buffer to, Buffer::Uninitialized(stream_, half));
    return TimeAndReport(job, "cudaMemcpyAsync", harness_.DeviceCopy(from.view(), to.view()),
                         length);
  }

  // `cub` writes what `job` should give to `expected`.
  absl::Status TimeAgainstCub(const Job& job, const View& expected, double tolerance,
                              const char* name, const auto& cub) {
    CubWork work = {harness_.queue()};
    const auto theirs = [&] {
      return VisitReal(x_.dtype, [&]<typename T>(T) {
        return CudaStatus(
            cub(work, reinterpret_cast<const T*>(x_.data()), reinterpret_cast<T*>(y_.data())),
            name);
      });
    };
    LINALGD_RETURN_IF_ERROR(theirs());
    LINALGD_ASSIGN_OR_RETURN(const core::Memory memory, stream_.Allocate(work.bytes));
    work.data = memory.data();
    LINALGD_RETURN_IF_ERROR(theirs());
    LINALGD_RETURN_IF_ERROR(ExpectNear(Distance(job, expected), 0, tolerance));
    return TimeAndReport(job, name, {theirs});
  }

  absl::Status TimeAndReport(const Job& job, const char* baseline, const TimedCall& theirs,
                             std::optional<int64_t> length = {}) {
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms,
                             harness_.Time({{[&] { return job().status(); }}, theirs}));
    Measurement measurement = {.name = name_,
                               .dtype = x_.dtype,
                               .sizes = {{"n", count()}},
                               .ms = ms[0],
                               .baseline = baseline,
                               .baseline_ms = ms[1]};
    if (length) measurement.sizes.emplace_back("row", *length);
    harness_.Report(measurement);
    return absl::OkStatus();
  }

  Harness& harness_;
  core::Stream& stream_;
  const char* name_;
  const View x_;
  const MutableView y_;
};

constexpr std::pair<const char*, absl::Status (ArrayCases::*)()> kCases[] = {
    {"compare", &ArrayCases::Compare}, {"where", &ArrayCases::Where},
    {"mixed", &ArrayCases::Mixed},     {"short_rows", &ArrayCases::ShortRows},
    {"scan", &ArrayCases::Scan},       {"sort", &ArrayCases::Sort},
    {"mask", &ArrayCases::Compress},   {"normal", &ArrayCases::Normal},
};

}  // namespace

absl::Status RunArrayCases(Harness& harness) {
  absl::Status status;
  for (const auto& [name, run] : kCases) {
    for (const DType dtype : MeasuredDTypes()) {
      if (!harness.Wants(name, dtype)) continue;
      const Shape shape = {kBytes / dtype.size()};
      LINALGD_ASSIGN_OR_RETURN(const Buffer x, harness.Gaussian(dtype, shape, 1));
      LINALGD_ASSIGN_OR_RETURN(const Buffer y, harness.Gaussian(dtype, shape, 2));
      ArrayCases cases(harness, name, x.view(), y.view());
      status.Update(WithContext(absl::StrCat(name, " ", dtype.name()), (cases.*run)()));
    }
  }
  return status;
}

}  // namespace linalgd::bench
