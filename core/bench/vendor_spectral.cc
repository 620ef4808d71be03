#include "core/bench/vendor_spectral.h"

#include <algorithm>
#include <memory>
#include <type_traits>

#include "core/cuda/vendor/vendor.h"

namespace linalgd::bench {
namespace {

using core::Memory;
using core::VendorStatus;

constexpr cusolverEigMode_t kVectors = CUSOLVER_EIG_MODE_VECTOR;
constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;
// XsyevBatched's workspace for more would not fit.
constexpr int kMostPerSyev = 16384;
// gesvdjBatched stops at this order.
constexpr int kLargestJacobi = 32;

// What the routines work on. Its calls keep it alive.
template <typename T>
class Problem : public std::enable_shared_from_this<Problem<T>> {
 public:
  Problem(Harness& harness, core::View a)
      : harness_(harness),
        source_(std::move(a)),
        count_(source_.shape()[0]),
        n_(source_.shape()[1]) {
    cusolverDnCreateSyevjInfo(&syevj_);
    cusolverDnCreateGesvdjInfo(&gesvdj_);
  }
  ~Problem() {
    cusolverDnDestroySyevjInfo(syevj_);
    cusolverDnDestroyGesvdjInfo(gesvdj_);
  }

  absl::StatusOr<std::vector<SpectralBaseline>> Baselines(Method method, bool large) {
    core::Stream& stream = harness_.stream();
    for (Memory* const matrices : {&a_, &u_, &v_}) {
      LINALGD_ASSIGN_OR_RETURN(*matrices,
                               stream.Allocate(ByteCount(source_.dtype, source_.shape())));
    }
    LINALGD_ASSIGN_OR_RETURN(values_, stream.Allocate(sizeof(T) * count_ * n_));
    LINALGD_ASSIGN_OR_RETURN(info_, stream.Allocate(sizeof(int) * count_));
    if (method == Method::kSvd) {
      LINALGD_RETURN_IF_ERROR(large                  ? AddPolar()
                              : n_ <= kLargestJacobi ? AddJacobiSvds()
                                                     : AddJacobiSvd());
    } else {
      LINALGD_RETURN_IF_ERROR(large ? AddDivideAndConquer() : AddJacobiEighs());
      if (!large) LINALGD_RETURN_IF_ERROR(AddBatchedEighs());
    }
    return std::move(baselines_);
  }

 private:
  static constexpr cudaDataType kType = core::Vendor<T>::kType;

  static constexpr auto Pick(auto for_float, auto for_double) {
    return std::get<std::is_same_v<T, double>>(std::pair(for_float, for_double));
  }

  // `queried` is what has set the sizes. `run(work)` makes the call.
  absl::Status Add(const char* name, cusolverStatus_t queried, size_t bytes, size_t host_bytes,
                   auto run, double scale = 1) {
    LINALGD_RETURN_IF_ERROR(VendorStatus(queried, name));
    LINALGD_ASSIGN_OR_RETURN(Memory memory, harness_.stream().Allocate(bytes));
    host_.resize(std::max(host_.size(), host_bytes));
    const auto work = std::make_shared<Memory>(std::move(memory));
    const TimedCall restore =
        harness_.DeviceCopy(source_, {a_.data(), source_.dtype, source_.layout});
    baselines_.push_back(
        {name,
         {[=, self = this->shared_from_this()] { return VendorStatus(run(*work), name); },
          restore.run},
         scale});
    return absl::OkStatus();
  }

  absl::Status AddJacobiEighs() {
    const auto call = [this](auto routine, auto... rest) {
      return routine(harness_.solver(), kVectors, kLower, n_, a_.as<T>(), n_, values_.as<T>(),
                     rest..., syevj_, count_);
    };
    int size = 0;
    const auto queried =
        call(Pick(cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize), &size);
    return Add("syevjBatched", queried, size * sizeof(T), 0, [=, this](const Memory& work) {
      return call(Pick(cusolverDnSsyevjBatched, cusolverDnDsyevjBatched), work.as<T>(), size,
                  info_.as<int>());
    });
  }

  // For the routines with the arguments of Xsyevd, on the matrices from `first`.
  cusolverStatus_t Eigh(auto routine, int64_t first, auto... rest) {
    return routine(harness_.solver(), nullptr, kVectors, kLower, n_, kType,
                   a_.as<T>() + first * n_ * n_, n_, kType, values_.as<T>() + first * n_, kType,
                   rest...);
  }

  absl::Status AddBatchedEighs() {
    size_t bytes = 0;
    size_t host = 0;
    const auto queried =
        Eigh(cusolverDnXsyevBatched_bufferSize, 0, &bytes, &host, std::min(count_, kMostPerSyev));
    return Add("XsyevBatched", queried, bytes, host, [=, this](const Memory& work) {
      cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
      for (int first = 0; first < count_ && status == CUSOLVER_STATUS_SUCCESS;
           first += kMostPerSyev) {
        status = Eigh(cusolverDnXsyevBatched, first, work.data(), bytes, host_.data(), host,
                      info_.as<int>() + first, std::min(count_ - first, kMostPerSyev));
      }
      return status;
    });
  }

  absl::Status AddDivideAndConquer() {
    size_t bytes = 0;
    size_t host = 0;
    const auto queried = Eigh(cusolverDnXsyevd_bufferSize, 0, &bytes, &host);
    return Add("Xsyevd", queried, bytes, host, [=, this](const Memory& work) {
      return Eigh(cusolverDnXsyevd, 0, work.data(), bytes, host_.data(), host, info_.as<int>());
    });
  }

  absl::Status AddJacobiSvds() {
    const auto call = [this](auto routine, auto... rest) {
      return routine(harness_.solver(), kVectors, n_, n_, a_.as<T>(), n_, values_.as<T>(),
                     u_.as<T>(), n_, v_.as<T>(), n_, rest..., gesvdj_, count_);
    };
    int size = 0;
    const auto queried =
        call(Pick(cusolverDnSgesvdjBatched_bufferSize, cusolverDnDgesvdjBatched_bufferSize), &size);
    return Add("gesvdjBatched", queried, size * sizeof(T), 0, [=, this](const Memory& work) {
      return call(Pick(cusolverDnSgesvdjBatched, cusolverDnDgesvdjBatched), work.as<T>(), size,
                  info_.as<int>());
    });
  }

  // On a few matrices, one after another.
  absl::Status AddJacobiSvd() {
    const int few = std::min(count_, 8);
    const auto call = [this](auto routine, int index, auto... rest) {
      return routine(harness_.solver(), kVectors, 1, n_, n_, a_.as<T>() + index * n_ * n_, n_,
                     values_.as<T>(), u_.as<T>(), n_, v_.as<T>(), n_, rest..., gesvdj_);
    };
    int size = 0;
    const auto queried =
        call(Pick(cusolverDnSgesvdj_bufferSize, cusolverDnDgesvdj_bufferSize), 0, &size);
    const auto run = [=, this](const Memory& work) {
      cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
      for (int i = 0; i < few && status == CUSOLVER_STATUS_SUCCESS; ++i) {
        status = call(Pick(cusolverDnSgesvdj, cusolverDnDgesvdj), i, work.as<T>(), size,
                      info_.as<int>());
      }
      return status;
    };
    return Add("gesvdj", queried, size * sizeof(T), 0, run, static_cast<double>(count_) / few);
  }

  absl::Status AddPolar() {
    const auto call = [this](auto routine, auto... rest) {
      return routine(harness_.solver(), nullptr, kVectors, 1, n_, n_, kType, a_.data(), n_, kType,
                     values_.data(), kType, u_.data(), n_, kType, v_.data(), n_, kType, rest...);
    };
    size_t bytes = 0;
    size_t host = 0;
    const auto queried = call(cusolverDnXgesvdp_bufferSize, &bytes, &host);
    return Add("Xgesvdp", queried, bytes, host, [=, this](const Memory& work) {
      double perturbation = 0;
      return call(cusolverDnXgesvdp, work.data(), bytes, host_.data(), host, info_.as<int>(),
                  &perturbation);
    });
  }

  Harness& harness_;
  const core::View source_;
  const int count_;
  const int n_;
  syevjInfo_t syevj_ = nullptr;
  gesvdjInfo_t gesvdj_ = nullptr;
  Memory a_;
  Memory u_;
  Memory v_;
  Memory values_;
  Memory info_;
  std::vector<std::byte> host_;
  std::vector<SpectralBaseline> baselines_;
};

}  // namespace

absl::StatusOr<std::vector<SpectralBaseline>> SpectralBaselines(Harness& harness, Method method,
                                                                const core::View& a, bool large) {
  return VisitReal(a.dtype, [&]<typename T>(T) {
    return std::make_shared<Problem<T>>(harness, a)->Baselines(method, large);
  });
}

}  // namespace linalgd::bench
