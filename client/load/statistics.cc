#include "client/load/statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace linalgd::load {
namespace {

// Each power of two is cut into 2^kBits buckets.
constexpr int kBits = 8;

size_t BucketOf(uint64_t nanoseconds) {
  const int shift = std::max(static_cast<int>(std::bit_width(nanoseconds)) - kBits - 1, 0);
  return (static_cast<size_t>(shift) << kBits) + (nanoseconds >> shift);
}

Duration TopOf(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> kBits, 1) - 1;
  return Duration(((bucket - (shift << kBits) + 1) << shift) - 1);
}

}  // namespace

void Histogram::Add(Duration latency) {
  const size_t bucket = BucketOf(std::max<int64_t>(latency.count(), 0));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  max_ = std::max(max_, latency);
}

void Histogram::Merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (size_t i = 0; i < other.buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
  count_ += other.count_;
  max_ = std::max(max_, other.max_);
}

Duration Histogram::Percentile(double percent) const {
  // 99.9 is a little more than that in binary, which must not raise a whole rank to the next.
  const double rank = std::max(std::ceil(percent / 100 * count_ * (1 - 1e-14)), 1.0);
  int64_t seen = 0;
  for (size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (seen >= rank) return std::min(TopOf(bucket), max_);
  }
  return max_;
}

double Fairness(std::vector<double> shares) {
  std::sort(shares.begin(), shares.end());
  if (shares.empty() || shares.front() == 0) return 0;
  return 2 * shares.front() / (shares[(shares.size() - 1) / 2] + shares[shares.size() / 2]);
}

Duration Arrivals::Next() {
  constexpr double kNever = 1e9;
  seconds_ = std::min(seconds_ + gap_(random_), kNever);
  return Duration(std::llround(seconds_ * 1e9));
}

double Window::PartOf(Duration sent, Duration answered) const {
  if (sent >= from && answered <= to) return 1;
  const Duration inside = std::min(answered, to) - std::max(sent, from);
  return inside > Duration::zero() ? Seconds(inside) / Seconds(answered - sent) : 0;
}

}  // namespace linalgd::load
