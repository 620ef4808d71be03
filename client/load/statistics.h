// The arithmetic of a load test.
#pragma once

#include <chrono>
#include <cstdint>
#include <random>
#include <vector>

namespace linalgd::load {

using Duration = std::chrono::nanoseconds;

inline double Seconds(Duration time) { return std::chrono::duration<double>(time).count(); }
inline double Microseconds(Duration time) { return time.count() / 1e3; }

// Any number of latencies, in little memory.
class Histogram {
 public:
  void Add(Duration latency);
  void Merge(const Histogram& other);

  int64_t count() const { return count_; }
  // The least latency that `percent` of them do not exceed, rounded up by at most 0.4%. The 100th
  // is exact. Zero if there are none.
  Duration Percentile(double percent) const;

 private:
  std::vector<int64_t> buckets_;
  int64_t count_ = 0;
  Duration max_{0};
};

// The lowest share over the median one: 1 if all are equal, 0 if one got nothing.
double Fairness(std::vector<double> shares);

// The times of a Poisson process, from zero.
class Arrivals {
 public:
  Arrivals(double per_second, uint64_t seed) : random_(seed), gap_(per_second) {}

  Duration Next();

 private:
  std::mt19937_64 random_;
  std::exponential_distribution<double> gap_;
  double seconds_ = 0;
};

// The part of a run that is measured. Times count from the start of the run.
struct Window {
  Duration from;
  Duration to;

  // How much of a request lies inside, from 0 to 1. Counting parts keeps the rate of slow requests
  // exact in a short window.
  double PartOf(Duration sent, Duration answered) const;
};

}  // namespace linalgd::load
