// Text from a client stays text: in the log, in metrics, in listings and in refusals.

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/loopback.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// It would start a line, end a JSON string or a label, colour a terminal, or be taken as a format.
constexpr char kText[] = "x\nFORGED\",\"level\":\"\\\r\x1b[31m{}%s%n";

bool IsPrintable(absl::string_view text) { return std::ranges::all_of(text, absl::ascii_isprint); }

// An HTTP/2 request with one header that no client library would send.
std::string RequestWithHeader(const std::string& key, const std::string& value) {
  const auto frame = [](char type, char flags, char stream, const std::string& payload) {
    return std::string{0, 0, static_cast<char>(payload.size()), type, flags, 0, 0, 0, stream} +
           payload;
  };
  const auto sized = [](const std::string& text) { return static_cast<char>(text.size()) + text; };
  constexpr char kHeaders = 1;
  constexpr char kSettings = 4;
  constexpr char kEndOfStreamAndHeaders = 5;
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(kSettings, 0, 0, "") +
         frame(kHeaders, kEndOfStreamAndHeaders, 1, '\0' + sized(key) + sized(value));
}

class ClientTextTest : public testing::TestWithParam<std::string> {
 protected:
  std::string Metrics() const {
    const std::string log = server.log();
    const size_t start = log.find("127.0.0.1:", log.find("metrics on "));
    const Socket socket(log.substr(start, log.find_first_of("\"\n", start) - start));
    Must(socket.Send("GET /metrics HTTP/1.0\r\n\r\n"));
    std::string page;
    for (std::string piece; !(piece = socket.Receive()).empty();) page += piece;
    return page;
  }

  ServerProcess server{
      {.config = ThreeTenants(),
       .flags = {"--log-level", "debug", "--log-format", GetParam(), "--metrics", "127.0.0.1:0"}}};
};

TEST_P(ClientTextTest, StaysText) {
  const std::string quoted = "\"" + absl::CEscape(kText) + "\"";
  Caller ada({.address = server.address(), .token = TokenOf("ada")});
  const auto expect_plain_refusal = [&](const std::string& method, const std::string& request) {
    const absl::Status status = ada.Try(method, request);
    EXPECT_FALSE(status.ok()) << request;
    EXPECT_TRUE(IsPrintable(status.message())) << status;
  };
  const std::string member = " members { key: " + quoted + " array { tensor { values: 1 } } }";
  ada.OpenSession();
  expect_plain_refusal("OpenSession", "device: " + quoted);
  expect_plain_refusal("Attach", "request_id: " + quoted + " op { name: " + quoted + " }");
  expect_plain_refusal("Publish", "op { name: " + quoted + member + member + " }");
  ada.Do("publish { name: " + quoted + member + " }");
  expect_plain_refusal("Attach", "op { name: " + quoted + " members { key: '\\n' } }");
  EXPECT_EQ(ada.Do("list_published {}").names(0).name(), kText);
  ada.session_id = kText;
  expect_plain_refusal("Run", "");
  EXPECT_FALSE(ada.Connect("/FORGED/FORGED")->Finish().ok());
  for (const char* key : {"grpc-timeout", "grpc-encoding", "content-type", ":path", kText}) {
    const Socket socket(server.address());
    Must(socket.Send(RequestWithHeader(key, kText)));
    shutdown(socket.descriptor(), SHUT_WR);
    while (!socket.Receive().empty()) {
    }
  }

  const std::string metrics = Metrics();
  EXPECT_THAT(metrics, HasSubstr("\"ada\""));
  EXPECT_THAT(metrics, Not(HasSubstr("FORGED")));
  const std::string log = server.log();
  RecordProperty("quoted_in_the_log", absl::StrContains(log, "FORGED"));
  for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    EXPECT_TRUE(IsPrintable(line)) << line;
    EXPECT_THAT(std::string(line),
                testing::MatchesRegex(
                    GetParam() == "text"
                        ? "[-0-9]+T[:.0-9]+Z (debug|info|warning) .*"
                        : R"(\{"time":"[^"]*","level":"[a-z]*",("tenant":"ada","session":[0-9]+,)?)"
                          R"("message":"([^"\\]|\\.)*"\})"));
  }
}

INSTANTIATE_TEST_SUITE_P(LogFormats, ClientTextTest, testing::Values("text", "json"));

}  // namespace
}  // namespace linalgd::test
