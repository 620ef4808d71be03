#include "core/bench/cases/streaming_cases.h"

#include <cmath>
#include <numbers>

#include "core/bench/cub_calls.h"
#include "core/bench/device_code.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/reduce.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::CudaStatus;
using core::MutableView;
using core::View;

constexpr int64_t kBytes = int64_t{1} << 30;
constexpr int64_t kRows = 1 << 14;           // Of the array as a matrix.
constexpr double kValue = std::numbers::pi;  // Its bytes differ, so no memset can stand in.

// How far our mean of Gaussian numbers may be from CUB's, by their type.
double MeanTolerance(float /*type*/) { return 1e-9; }
double MeanTolerance(double /*type*/) { return 1e-17; }

// The cases of one dtype. `x` holds Gaussian numbers throughout; the cases write to `y`.
class StreamingCases {
 public:
  StreamingCases(Harness& harness, MutableView x, MutableView y)
      : harness_(harness), stream_(harness.stream()), x_(std::move(x)), y_(std::move(y)) {}

  absl::Status Fill() {
    const auto fill = [&] { return core::Fill(stream_, y_, kValue); };
    LINALGD_RETURN_IF_ERROR(fill());
    LINALGD_RETURN_IF_ERROR(ExpectAll(y_, kValue));
    return TimeAndReport(
        "fill", count(), kBytes, {fill}, "cudaMemsetAsync",
        {[&] { return CudaStatus(cudaMemsetAsync(y_.data(), 0x5a, kBytes, queue()), "memset"); }});
  }

  absl::Status FillPitched() {
    constexpr int64_t kPitch = 128;
    constexpr int64_t kWidth = 104;
    const int64_t size = y_.dtype.size();
    const Layout rows = Layout::Contiguous({kBytes / kPitch, kPitch / size});
    const MutableView box = y_.With(rows.Sliced(1, 0, kWidth / size));
    const auto fill = [&] { return core::Fill(stream_, box, kValue); };
    LINALGD_RETURN_IF_ERROR(core::Fill(stream_, y_, 1));
    LINALGD_RETURN_IF_ERROR(fill());
    LINALGD_RETURN_IF_ERROR(ExpectAll(box, kValue));
    LINALGD_RETURN_IF_ERROR(
        ExpectAll(y_.With(rows.Sliced(1, kWidth / size, (kPitch - kWidth) / size)), 1));
    const auto memset = [&] {
      return CudaStatus(
          cudaMemset2DAsync(y_.data(), kPitch, 0x5a, kWidth, kBytes / kPitch, queue()), "memset");
    };
    return TimeAndReport("fill_pitched", box.layout.count(), box.layout.count() * size, {fill},
                         "cudaMemset2DAsync", {memset});
  }

  absl::Status Scal() {
    LINALGD_RETURN_IF_ERROR(Copy().run());
    const auto scal = [&] { return core::Scal(stream_, y_, -1); };
    LINALGD_RETURN_IF_ERROR(scal());
    LINALGD_RETURN_IF_ERROR(core::MapInto(stream_, MapKind::kAdd, x_, y_, y_));
    LINALGD_RETURN_IF_ERROR(ExpectAll(y_, 0));
    return TimeAgainstCopy("scal", 2 * kBytes, {scal, Copy().run});
  }

  // y = x + y reads two arrays and writes one, so its baseline is a copy of as many bytes.
  absl::Status Map() {
    const auto add = [&] { return core::MapInto(stream_, MapKind::kAdd, x_, y_, y_); };
    LINALGD_RETURN_IF_ERROR(Copy().run());
    LINALGD_RETURN_IF_ERROR(add());
    LINALGD_RETURN_IF_ERROR(core::Scal(stream_, y_, -0.5));
    LINALGD_RETURN_IF_ERROR(add());
    LINALGD_RETURN_IF_ERROR(ExpectAll(y_, 0));
    const Shape same_traffic = {count() * 3 / 2};
    LINALGD_ASSIGN_OR_RETURN(const Buffer from, harness_.Gaussian(x_.dtype, same_traffic, 2));
    LINALGD_ASSIGN_OR_RETURN(const Buffer to, Buffer::Uninitialized(stream_, from.type()));
    return TimeAndReport("map", count(), 3 * kBytes, {add}, "cudaMemcpyAsync",
                         harness_.DeviceCopy(from.view(), to.view()));
  }

  absl::Status Transpose() {
    const View transposed = x_.With(AsMatrix().Transposed());
    const MutableView out = y_.With(Layout::Contiguous(transposed.shape()));
    const auto copy = [&] { return core::Copy(stream_, transposed, out); };
    LINALGD_RETURN_IF_ERROR(copy());
    LINALGD_RETURN_IF_ERROR(core::MapInto(stream_, MapKind::kSubtract, out, transposed, out));
    LINALGD_RETURN_IF_ERROR(ExpectAll(out, 0));
    return TimeAgainstCopy("transpose", 2 * kBytes, {copy});
  }

  absl::Status Mean() { return MeanAlong("mean", std::nullopt); }
  absl::Status MeanOfColumns() { return MeanAlong("mean_axis0", 0); }
  absl::Status MeanOfRows() { return MeanAlong("mean_axis1", 1); }

  // The time of one scal of 16 elements beside that of an empty kernel, in a run of many: first
  // pipelined, then with a wait after each.
  absl::Status Launch() {
    constexpr int kLaunches = 500;
    const MutableView few = y_.With(Layout::Contiguous({16}));
    for (const bool wait : {false, true}) {
      const auto ours = [&] {
        for (int i = 0; i < kLaunches; ++i) {
          LINALGD_RETURN_IF_ERROR(core::Scal(stream_, few, -1));
          if (wait) LINALGD_RETURN_IF_ERROR(stream_.Synchronize());
        }
        return absl::OkStatus();
      };
      const auto bare = [&] {
        for (int i = 0; i < kLaunches; ++i) {
          LINALGD_RETURN_IF_CUDA_ERROR(LaunchEmptyKernel(queue()));
          if (wait) LINALGD_RETURN_IF_CUDA_ERROR(cudaStreamSynchronize(queue()));
        }
        return absl::OkStatus();
      };
      LINALGD_RETURN_IF_ERROR(core::Fill(stream_, few, kValue));
      LINALGD_RETURN_IF_ERROR(ours());
      LINALGD_RETURN_IF_ERROR(ExpectAll(few, kValue));
      LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness_.Time({{ours}, {bare}}));
      harness_.Report({.name = "launch",
                       .dtype = x_.dtype,
                       .sizes = {{"n", few.layout.count()}, {"synchronize", wait}},
                       .ms = ms[0] / kLaunches,
                       .baseline = "an empty kernel",
                       .baseline_ms = ms[1] / kLaunches});
    }
    return absl::OkStatus();
  }

 private:
  int64_t count() const { return x_.layout.count(); }
  cudaStream_t queue() const { return harness_.queue(); }
  Layout AsMatrix() const { return Layout::Contiguous({kRows, count() / kRows}); }
  TimedCall Copy() const { return harness_.DeviceCopy(x_, y_); }

  absl::Status ExpectAll(const View& view, double expected, double tolerance = 0) {
    expected =
        VisitReal(view.dtype, [&]<typename T>(T) -> double { return static_cast<T>(expected); });
    for (const ReduceKind kind : {ReduceKind::kMin, ReduceKind::kMax}) {
      LINALGD_ASSIGN_OR_RETURN(const Buffer end, core::Reduce(stream_, kind, view));
      LINALGD_ASSIGN_OR_RETURN(const HostArray host, core::ToHost(stream_, end.view()));
      if (const double value = host.ToDoubles()[0]; !(std::abs(value - expected) <= tolerance)) {
        return absl::InternalError(absl::StrCat("expected ", expected, ", but found ", value));
      }
    }
    return absl::OkStatus();
  }

  absl::Status MeanAlong(const char* name, std::optional<int64_t> axis) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer sum, Buffer::Uninitialized(stream_, {x_.dtype, {}}));
    CubWork work = {queue()};
    const auto cub = [&] {
      const cudaError_t error = VisitReal(x_.dtype, [&]<typename T>(T) {
        return Cub<T>::Sum(work, reinterpret_cast<const T*>(x_.data()), count(),
                           reinterpret_cast<T*>(sum.view().data()));
      });
      return CudaStatus(error, "cub::DeviceReduce::Sum");
    };
    LINALGD_RETURN_IF_ERROR(cub());
    LINALGD_ASSIGN_OR_RETURN(const core::Memory memory, stream_.Allocate(work.bytes));
    work.data = memory.data();
    LINALGD_RETURN_IF_ERROR(cub());
    LINALGD_ASSIGN_OR_RETURN(const HostArray total, core::ToHost(stream_, sum.view()));

    const auto mean = [&] {
      return core::Reduce(stream_, ReduceKind::kMean, x_.With(AsMatrix()), axis);
    };
    LINALGD_ASSIGN_OR_RETURN(const Buffer means, mean());
    LINALGD_ASSIGN_OR_RETURN(const Buffer all,
                             core::Reduce(stream_, ReduceKind::kMean, means.view()));
    LINALGD_RETURN_IF_ERROR(
        ExpectAll(all.view(), total.ToDoubles()[0] / count(),
                  VisitReal(x_.dtype, [](auto zero) { return MeanTolerance(zero); })));
    return TimeAndReport(name, count(), kBytes, {[&] { return mean().status(); }},
                         "cub::DeviceReduce::Sum", {cub});
  }

  absl::Status TimeAgainstCopy(const char* name, int64_t bytes, const TimedCall& ours) {
    return TimeAndReport(name, count(), bytes, ours, "cudaMemcpyAsync", Copy());
  }

  // `bytes` is what `ours` reads and writes.
  absl::Status TimeAndReport(const char* name, int64_t n, int64_t bytes, const TimedCall& ours,
                             const char* baseline, const TimedCall& theirs) {
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness_.Time({ours, theirs}));
    // Timed apart, since the call after a copy pays for flushing the copy's last bytes from the
    // cache.
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> copy_ms, harness_.Time({Copy()}));
    harness_.Report({.name = name,
                     .dtype = x_.dtype,
                     .sizes = {{"n", n}},
                     .ms = ms[0],
                     .baseline = baseline,
                     .baseline_ms = ms[1],
                     .copy_ms = copy_ms[0],
                     .figures = {{"gb_per_s", bytes / ms[0] / 1e6}}});
    return absl::OkStatus();
  }

  Harness& harness_;
  core::Stream& stream_;
  const MutableView x_;
  const MutableView y_;
};

constexpr std::pair<const char*, absl::Status (StreamingCases::*)()> kCases[] = {
    {"fill", &StreamingCases::Fill},
    {"fill_pitched", &StreamingCases::FillPitched},
    {"scal", &StreamingCases::Scal},
    {"map", &StreamingCases::Map},
    {"transpose", &StreamingCases::Transpose},
    {"mean", &StreamingCases::Mean},
    {"mean_axis0", &StreamingCases::MeanOfColumns},
    {"mean_axis1", &StreamingCases::MeanOfRows},
    {"launch", &StreamingCases::Launch},
};

}  // namespace

absl::Status RunStreamingCases(Harness& harness) {
  for (const auto& [name, run] : kCases) {
    for (const DType dtype : MeasuredDTypes()) {
      if (!harness.Wants(name, dtype)) continue;
      LINALGD_ASSIGN_OR_RETURN(const Buffer x, harness.Gaussian(dtype, {kBytes / dtype.size()}, 1));
      LINALGD_ASSIGN_OR_RETURN(const Buffer y, Buffer::Uninitialized(harness.stream(), x.type()));
      StreamingCases cases(harness, x.view(), y.view());
      LINALGD_RETURN_IF_ERROR(WithContext(absl::StrCat(name, " ", dtype.name()), (cases.*run)()));
    }
  }
  return absl::OkStatus();
}

}  // namespace linalgd::bench
