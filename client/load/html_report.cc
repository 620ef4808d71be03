#include "client/load/html_report.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace linalgd::load {
namespace {

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>linalg-load report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid #d5dae2 }
p { margin: .3rem 0 }
.note { color: #586274 } .passed { color: #17703a } .failed { color: #b3261e }
.table { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: 14px; white-space: nowrap }
th, td { text-align: right; padding: .25rem .5rem; border-bottom: 1px solid #e6e9ef }
svg { width: 100%; font-size: 13px } line { stroke: #e6e9ef }
text { fill: #586274; stroke: #fff; stroke-width: 3px; paint-order: stroke }
polyline { fill: none; stroke-width: 2 }
</style>
<h1>linalg-load report</h1>
)";

constexpr char kLegend[] = R"(<p class="note">Latency counts from when a request was due.
Fairness is the lowest client's share over the median. Waiting and computing are the server's parts
of the time that requests were in flight. The echo is bare gRPC with the same traffic, and the ratio
is linalgd's figure over the echo's. The numbers in a plot are clients, or the rate offered.</p>
)";

// The plot area within the picture.
constexpr int kWidth = 960;
constexpr int kHeight = 370;
constexpr int kLeft = 90;
constexpr int kRight = 930;
constexpr int kTop = 40;
constexpr int kBottom = 315;

struct Curve {
  const char* name;
  const char* color;
  double percent;
  bool of_echo;
};

constexpr Curve kCurves[] = {{"p50", "#0b62b8", 50, false},
                             {"p99", "#d1600a", 99, false},
                             {"echo p50", "#0b62b8", 50, true},
                             {"echo p99", "#d1600a", 99, true}};

struct Dot {
  double throughput;
  double microseconds;
  const Point* point;
};

std::string Escape(absl::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string Paragraph(const char* style, absl::string_view text) {
  return absl::StrFormat("<p class=\"%s\">%s</p>\n", style, Escape(text));
}

// A logarithmic axis, since linalgd and the echo can lie decades apart.
class Axis {
 public:
  // `values` are above 0, and there is at least one.
  Axis(const std::vector<double>& values, double from, double to) : from_(from), to_(to) {
    constexpr double kMargin = 1.1;
    const double low = *std::min_element(values.begin(), values.end()) / kMargin;
    const double high = *std::max_element(values.begin(), values.end()) * kMargin;
    const std::vector<double> steps = high / low > 1e3 ? std::vector{1.} : std::vector{1., 2., 5.};
    for (int power = std::floor(std::log10(low)); ticks_.empty() || ticks_.back() < high; ++power) {
      for (const double step : steps) {
        const double tick = step * std::pow(10, power);
        if (tick <= low) ticks_.clear();
        if (ticks_.empty() || ticks_.back() < high) ticks_.push_back(tick);
      }
    }
  }

  const std::vector<double>& ticks() const { return ticks_; }
  double At(double value) const {
    return std::lerp(from_, to_,
                     std::log(value / ticks_.front()) / std::log(ticks_.back() / ticks_.front()));
  }

 private:
  double from_;
  double to_;
  std::vector<double> ticks_;
};

std::vector<Dot> DotsOf(const Sweep& sweep, const Curve& curve) {
  std::vector<Dot> dots;
  for (const Point& point : sweep.points) {
    if (curve.of_echo && !point.baseline) continue;
    const Tally& tally = curve.of_echo ? *point.baseline : point.tally;
    const Dot dot{sweep.Throughput(tally), Microseconds(tally.latency.Percentile(curve.percent)),
                  &point};
    if (dot.throughput > 0 && dot.microseconds > 0) dots.push_back(dot);
  }
  return dots;
}

std::string Text(double x, double y, const char* anchor, absl::string_view text) {
  return absl::StrFormat("<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", x, y, anchor,
                         Escape(text));
}

std::string GridLine(double x1, double y1, double x2, double y2) {
  return absl::StrFormat(R"(<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>)", x1, y1, x2, y2);
}

std::string Stroke(const Curve& curve, absl::string_view points) {
  return absl::StrFormat("<polyline stroke=\"%s\" stroke-dasharray=\"%s\" points=\"%s\"/>\n",
                         curve.color, curve.of_echo ? "5 4" : "none", points);
}

std::string Circle(const Curve& curve, double x, double y, absl::string_view tip) {
  return absl::StrFormat(
      "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\" stroke=\"%s\" fill=\"%s\"><title>%s</title>"
      "</circle>\n",
      x, y, curve.color, curve.of_echo ? "#fff" : curve.color, Escape(tip));
}

std::string Draw(const Sweep& sweep, const Curve& curve, const Axis& across, const Axis& up) {
  std::string lines;
  std::string marks;
  std::string points;
  const Point* last = nullptr;
  for (const Dot& dot : DotsOf(sweep, curve)) {
    const std::optional<double> rate = dot.point->schedule.rate;
    // In an open loop each number of clients has a line of its own.
    if (rate && last && last->clients != dot.point->clients) {
      lines += Stroke(curve, std::exchange(points, ""));
    }
    last = dot.point;
    const double x = across.At(dot.throughput);
    const double y = up.At(dot.microseconds);
    absl::StrAppendFormat(&points, "%.1f,%.1f ", x, y);
    marks += Circle(curve, x, y,
                    absl::StrCat(Label(sweep, *last), ": ", curve.name, " ",
                                 FormatMicroseconds(dot.microseconds)));
    if (curve.percent == 50) {
      marks +=
          Text(x + 7, y + 15, "start", rate ? FormatNumber(*rate) : absl::StrCat(last->clients));
    }
  }
  return lines + Stroke(curve, points) + marks;
}

std::string Plot(const Sweep& sweep) {
  std::vector<double> throughputs;
  std::vector<double> latencies;
  for (const Curve& curve : kCurves) {
    for (const Dot& dot : DotsOf(sweep, curve)) {
      throughputs.push_back(dot.throughput);
      latencies.push_back(dot.microseconds);
    }
  }
  if (throughputs.empty()) return "";
  const Axis across(throughputs, kLeft, kRight);
  const Axis up(latencies, kBottom, kTop);

  std::string svg = absl::StrFormat(
      "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Latency against throughput\">\n",
      kWidth, kHeight);
  for (const double tick : across.ticks()) {
    svg += GridLine(across.At(tick), kTop, across.At(tick), kBottom);
    svg += Text(across.At(tick), kBottom + 20, "middle", FormatNumber(tick));
  }
  for (const double tick : up.ticks()) {
    svg += GridLine(kLeft, up.At(tick), kRight, up.At(tick));
    svg += Text(kLeft - 8, up.At(tick) + 4, "end", FormatMicroseconds(tick));
  }
  svg += Text(kLeft - 8, kTop - 18, "end", "latency");
  svg += Text((kLeft + kRight) / 2.0, kBottom + 42, "middle",
              "throughput, " + sweep.workload.throughput_unit);
  int key = kLeft + 30;
  for (const Curve& curve : kCurves) {
    if (DotsOf(sweep, curve).empty()) continue;
    svg += Stroke(curve, absl::StrFormat("%d,18 %d,18", key, key + 32));
    svg += Circle(curve, key + 16, 18, curve.name) + Text(key + 38, 22, "start", curve.name);
    svg += Draw(sweep, curve, across, up);
    key += 130;
  }
  return svg + "</svg>\n";
}

std::string Row(const char* tag, const std::vector<std::string>& cells) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) {
    absl::StrAppendFormat(&row, "<%s>%s</%s>", tag, Escape(cell), tag);
  }
  return row + "</tr>\n";
}

std::string Section(const Sweep& sweep) {
  const Point& first = sweep.points.front();
  std::string html = absl::StrCat("<h2>", Escape(sweep.workload.name), "</h2>\n");
  html += Paragraph(
      "note", absl::StrFormat("A request is %s. %s loop, %g s a point after %g s of warm-up.",
                              sweep.workload.description, first.schedule.rate ? "Open" : "Closed",
                              Seconds(first.schedule.duration), Seconds(first.schedule.warm_up)));
  html += Plot(sweep) + "<div class=\"table\"><table>\n" + Row("th", TableHead(sweep, first));
  for (const Point& point : sweep.points) html += Row("td", TableRow(sweep, point));
  html += "</table></div>\n";
  for (const Point& point : sweep.points) {
    for (const std::string& line : ErrorLines(point.tally.errors)) {
      html += Paragraph("failed", absl::StrCat(Label(sweep, point), ": ", line));
    }
  }
  return html;
}

}  // namespace

std::string HtmlReport(const Target& target, const std::vector<Sweep>& sweeps,
                       const Thresholds& thresholds, const absl::Status& ending) {
  std::string verdict;
  if (!ending.ok()) verdict = Paragraph("failed", absl::StrCat("Cut short: ", ending.message()));
  std::string sections;
  for (const Sweep& sweep : sweeps) {
    if (sweep.points.empty()) continue;
    sections += Section(sweep);
    for (const Point& point : sweep.points) {
      for (const std::string& failure : Failures(sweep, point, thresholds)) {
        verdict +=
            Paragraph("failed", absl::StrCat("Failed: ", Label(sweep, point), ": ", failure));
      }
    }
  }
  if (verdict.empty()) verdict = Paragraph("passed", "Passed.");
  return absl::StrCat(kHead, sweeps.empty() ? "" : Paragraph("target", Describe(target)), verdict,
                      kLegend, sections, "</html>\n");
}

}  // namespace linalgd::load
