// The statistics, the driver and the verdict, against inputs whose outcome is known.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "client/load/html_report.h"
#include "client/load/problems.h"
#include "tests/support/matchers.h"

namespace linalgd::load {
namespace {

using std::chrono::milliseconds;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(HistogramTest, PercentilesAreNearestRanks) {
  Histogram histogram;
  EXPECT_EQ(histogram.Percentile(50), Duration(0));
  for (int i = 1; i <= 1000; ++i) histogram.Add(Duration(i < 1000 ? i / 2 : 123'456'789));
  EXPECT_EQ(histogram.Percentile(50), Duration(250));
  EXPECT_EQ(histogram.Percentile(99), Duration(495));
  EXPECT_EQ(histogram.Percentile(99.9), Duration(499));
  EXPECT_EQ(histogram.Percentile(100), Duration(123'456'789));
}

RC_GTEST_PROP(HistogramTest, MergedHalvesAgreeWithTheSortedList, ()) {
  auto values = *rc::gen::nonEmpty(
      rc::gen::container<std::vector<int64_t>>(rc::gen::inRange<int64_t>(0, int64_t{1} << 50)));
  Histogram halves[2];
  for (size_t i = 0; i < values.size(); ++i) {
    halves[i % 2].Add(Duration(values[i] >>= values[i] % 47));
  }
  halves[0].Merge(halves[1]);
  std::sort(values.begin(), values.end());
  for (size_t percent = 1; percent <= 100; ++percent) {
    const int64_t exact = values[(percent * values.size() + 99) / 100 - 1];
    const int64_t found = halves[0].Percentile(percent).count();
    RC_ASSERT(found >= exact && found <= exact + exact / 256);
  }
}

TEST(FairnessTest, IsTheLowestShareOverTheMedian) {
  EXPECT_EQ(Fairness({7}), 1);
  EXPECT_EQ(Fairness({100, 2, 8}), 0.25);
  EXPECT_EQ(Fairness({3, 1, 5, 9}), 0.25);
  EXPECT_EQ(Fairness({0, 0, 4}), 0);
}

TEST(ArrivalsTest, GapsAreExponentialAtTheRate) {
  constexpr int kCount = 100'000;
  Arrivals arrivals(1000, /*seed=*/1);
  Duration last{0};
  double above_mean = 0;
  for (int i = 0; i < kCount; ++i) {
    const Duration next = arrivals.Next();
    above_mean += next - std::exchange(last, next) > milliseconds(1);
  }
  EXPECT_NEAR(Seconds(last), 100, 1.5);
  EXPECT_NEAR(above_mean / kCount, std::exp(-1), 0.01);
}

TEST(WindowTest, CountsThePartOfARequestThatIsInside) {
  const Window window{Duration(100), Duration(200)};
  EXPECT_EQ(window.PartOf(Duration(0), Duration(100)), 0);
  EXPECT_EQ(window.PartOf(Duration(150), Duration(150)), 1);
  EXPECT_DOUBLE_EQ(window.PartOf(Duration(70), Duration(110)), 0.25);
  EXPECT_DOUBLE_EQ(window.PartOf(Duration(0), Duration(500)), 0.2);
}

class ScriptedClient final : public Client {
 public:
  explicit ScriptedClient(std::function<absl::Status()> answer) : answer_(std::move(answer)) {}
  absl::Status Request() override { return answer_(); }

 private:
  std::function<absl::Status()> answer_;
};

Clients Scripted(const std::vector<std::function<absl::Status()>>& answers) {
  Clients clients;
  for (const auto& answer : answers) clients.push_back(std::make_unique<ScriptedClient>(answer));
  return clients;
}

TEST(DriverTest, AStallCountsAgainstEveryRequestThatCameDueMeanwhile) {
  const Schedule schedule{.warm_up = {}, .duration = milliseconds(300), .rate = 1000};
  const auto stall = [&] {
    std::this_thread::sleep_for(schedule.duration);
    return absl::OkStatus();
  };
  const Tally tally = Drive(Scripted({stall}), schedule, [](const Progress&) {});

  std::vector<Duration> waits;
  Arrivals arrivals(1000, /*seed=*/0);
  for (Duration due; (due = arrivals.Next()) < schedule.duration;) {
    waits.push_back(schedule.duration - due);
  }
  EXPECT_EQ(tally.latency.count(), std::ssize(waits));
  EXPECT_EQ(tally.sent + tally.unsent, std::ssize(waits));
  EXPECT_LE(tally.sent, 1);
  EXPECT_GE(tally.latency.Percentile(50), waits[waits.size() / 2]);
}

TEST(DriverTest, CountsErrorsByCodeAndLeavesThemOutOfTheLatencies) {
  int64_t calls[3] = {};
  const auto answering = [](int64_t& count, const absl::Status& status) {
    return [&count, status] {
      ++count;
      return status;
    };
  };
  const Tally tally =
      Drive(Scripted({answering(calls[0], absl::OkStatus()),
                      answering(calls[1], absl::UnavailableError("gone")),
                      answering(calls[2], absl::DataLossError("wrong"))}),
            {.warm_up = {}, .duration = milliseconds(500), .pause = milliseconds(1)},
            [](const Progress&) {});
  EXPECT_EQ(tally.latency.count(), calls[0]);
  EXPECT_EQ(tally.sent, calls[0] + calls[1] + calls[2]);
  EXPECT_THAT(ErrorLines(tally.errors),
              ElementsAre(absl::StrCat("UNAVAILABLE x ", calls[1], ": gone"),
                          absl::StrCat("DATA_LOSS x ", calls[2], ": wrong")));
  EXPECT_EQ(tally.fairness, 0);
}

TEST(MixTest, FollowsItsWeights) {
  const auto mix =
      Mix(Scripted({absl::OkStatus, [] { return absl::CancelledError(); }}), {3, 1}, 1);
  int first = 0;
  for (int i = 0; i < 10'000; ++i) first += mix->Request().ok();
  EXPECT_NEAR(first, 7500, 200);
}

TEST(ProblemsTest, AWrongOrStaleAnswerIsDataLoss) {
  constexpr absl::StatusCode kDataLoss = absl::StatusCode::kDataLoss;
  EXPECT_TRUE(Ramp::CheckMean(1, 512.5).ok());
  EXPECT_TRUE(test::Refused(Ramp::CheckMean(2, 512.5), kDataLoss, {"512.5", "513.5"}));
  EXPECT_TRUE(test::Refused(Ramp::CheckMean(1, NAN), kDataLoss));

  Systems systems = test::Must(Systems::Make(Method::kLu, DType::kF64, /*count=*/5, /*order=*/1));
  HostArray x = systems.b;
  for (int i = 0; i < 5; ++i) x.values<double>()[i] /= systems.a.values<double>()[i];
  EXPECT_TRUE(Systems::CheckSolutions(x, 0).ok());
  EXPECT_TRUE(Systems::CheckSolutions(Scaled(x, 3), 0, 3).ok());
  EXPECT_TRUE(test::Refused(Systems::CheckSolutions(x, 1), kDataLoss));
  x.values<double>()[4] += 1e-8;
  EXPECT_TRUE(test::Refused(Systems::CheckSolutions(x, 0), kDataLoss));
}

// Ten uploads a second of 1 GB, which take 1 to 100 ms.
Sweep KnownSweep() {
  Sweep sweep{Workload::Of(Kind::kUpload, {.bytes = 1'000'000'000})};
  Point& point = sweep.points.emplace_back();
  for (int i = 1; i <= 100; ++i) point.tally.latency.Add(milliseconds(i));
  point.tally.requests_per_second = 10;
  point.tally.fairness = 0.5;
  point.tally.sent = 100;
  point.tally.in_flight = std::chrono::seconds(5);
  point.server = {.waiting_seconds = 0.5, .computing_seconds = 2};
  point.baseline = Tally{.requests_per_second = 12.5};
  return sweep;
}

TEST(ResultsTest, TheTableShowsTheTally) {
  const Sweep sweep = KnownSweep();
  EXPECT_THAT(TableHead(sweep, sweep.points[0]),
              ElementsAre("clients", "GB/s", "p50", "p90", "p99", "p99.9", "errors", "fairness",
                          "waiting", "computing", "echo rate", "ratio"));
  EXPECT_THAT(TableRow(sweep, sweep.points[0]),
              ElementsAre("1", "10.0", "50.1 ms", "90.2 ms", "99.1 ms", "100 ms", "0", "0.50",
                          "10%", "40%", "12.5", "0.8"));
}

TEST(ResultsTest, EachThresholdFailsOnlyWhenItIsMissed) {
  const Sweep sweep = KnownSweep();
  EXPECT_THAT(Failures(sweep, sweep.points[0], {0, milliseconds(51), milliseconds(100), 10, 0.5}),
              IsEmpty());
  EXPECT_THAT(Failures(sweep, sweep.points[0], {0, milliseconds(49), milliseconds(98), 11, 0.6}),
              ElementsAre(HasSubstr("--max-p50"), HasSubstr("--max-p99"),
                          HasSubstr("--min-throughput"), HasSubstr("--min-fairness")));
}

TEST(ResultsTest, NoAllowanceCoversAWrongAnswerOrSilence) {
  Sweep sweep = KnownSweep();
  Point& point = sweep.points[0];
  point.tally.errors.Add(absl::UnavailableError("gone"));
  EXPECT_THAT(Failures(sweep, point, {}), ElementsAre(HasSubstr("--max-errors")));
  EXPECT_THAT(Failures(sweep, point, {.max_errors = 9}), IsEmpty());
  point.tally.errors.Add(absl::DataLossError("wrong"));
  EXPECT_THAT(Failures(sweep, point, {.max_errors = 9}), ElementsAre("an answer was wrong"));
  EXPECT_THAT(Failures(sweep, Point{}, {}), ElementsAre(HasSubstr("no request was answered")));
}

TEST(ReportTest, EscapesAllThatAServerSaysAndPlotsNoEmptyPoint) {
  const std::string markup = "<script>\"&\xff";
  Sweep sweep = KnownSweep();
  sweep.points.emplace_back().tally.errors.Add(absl::InternalError(markup));
  const Target target{markup, markup, markup, markup};
  EXPECT_THAT(
      HtmlReport(target, {sweep}, {}, absl::AbortedError(markup)),
      AllOf(HasSubstr("&lt;script&gt;&quot;&amp;"), Not(HasSubstr("<script")), HasSubstr("<circle"),
            Not(HasSubstr("\"nan")), Not(HasSubstr("inf\"")), Not(HasSubstr("Passed"))));
  EXPECT_THAT(JsonLine(target, sweep, sweep.points[1], {}),
              HasSubstr(R"("errors_by_code":{"INTERNAL":1})"));
}

}  // namespace
}  // namespace linalgd::load
