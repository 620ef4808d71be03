// Tests that use the client against a real server process.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include "linalgd/client.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {

// Gives each test a session of its own on one server, which all tests of the process share and
// which must exit cleanly after the last. Its device is LINALGD_TEST_DEVICE, or else "cpu".
class ServerTest : public testing::Test {
 protected:
  void SetUp() override;
  // Fails if the test has left a failed op unnoticed.
  void TearDown() override;

  static bool OnGpu();
  // A further session on the shared server. Thread-safe.
  static Session Connect();
  static ServerStatus Status();
  // A further server on the same device.
  static std::unique_ptr<LocalServer> StartServer(std::vector<std::string> flags);
  // Whether the shared server's status comes to meet `condition`, within a generous while.
  static bool Eventually(const std::function<bool(const ServerStatus&)>& condition);

  Session& session() { return *session_; }
  Array Upload(const HostArray& array) { return Must(session().AsArray(array)); }
  Array Upload(DType dtype, const Shape& shape, const std::vector<double>& values) {
    return Upload(MakeArray(dtype, shape, values));
  }

  // What becomes of a call in session(), whether the client or the server refuses it.
  absl::Status Outcome(const absl::Status& queued) {
    return queued.ok() ? session().Synchronize() : queued;
  }
  template <typename T>
  absl::Status Outcome(const absl::StatusOr<T>& queued) {
    return Outcome(queued.status());
  }

 private:
  std::unique_ptr<Session> session_;
};

inline HostArray Download(const ArrayView& view,
                          std::source_location where = std::source_location::current()) {
  return Must(view.Read(), where);
}

template <typename View>
HostArray Download(const absl::StatusOr<View>& view,
                   std::source_location where = std::source_location::current()) {
  Must(view.status(), where);
  return Download(*view, where);
}

// Downloads the one element of `scalar`.
inline double Number(const absl::StatusOr<Array>& scalar,
                     std::source_location where = std::source_location::current()) {
  return Download(scalar, where).ToDoubles().at(0);
}

}  // namespace linalgd::test
