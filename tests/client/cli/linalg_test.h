#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/array/host_array.h"
#include "linalgd/local_server.h"
#include "tests/client/io/test_files.h"

namespace linalgd::test {

struct Finished {
  // Or minus the signal that ended the program.
  int status;
  std::string out;
  std::string err;
};

// Whether the program exited with `status`, printed no result, and said each of `pieces`.
testing::AssertionResult Failed(const Finished& run, const std::vector<std::string>& pieces,
                                int status = 1);

// Runs the `linalg` beside this program, in a scratch folder. Its LINALGD_ADDRESS is a server on
// the device that LINALGD_TEST_DEVICE names, or else on the CPU.
class LinalgTest : public testing::Test {
 protected:
  static void SetUpTestSuite();
  static void TearDownTestSuite() { server_.reset(); }
  void SetUp() override { ASSERT_NE(server_, nullptr); }

  // `arguments` are a line for the shell, so they may redirect; there, `linalg` runs it again.
  Finished Linalg(const std::string& arguments) const;
  // The same with a terminal for standard error.
  Finished LinalgOnTerminal(const std::string& arguments) const;

  void Write(const std::string& name, const std::string& content) const;
  void Save(const std::string& name, const HostArray& array) const;
  HostArray Load(const std::string& name) const;

  static const std::string& address() { return server_->address(); }
  const ScratchFolder& folder() const { return folder_; }

 private:
  Finished Shell(const std::string& arguments, const std::string& errors) const;

  static inline std::unique_ptr<LocalServer> server_;
  ScratchFolder folder_;
};

class SolveTest : public LinalgTest {
 protected:
  // Through a.csv and b.csv.
  Finished Solve(const std::string& a, const std::string& b, const std::string& flags = "");
  // Through a.npy and b.npy, into x.npy.
  Finished Solve(const HostArray& a, const HostArray& b, const std::string& flags = "");
};

HostArray MatrixOf(int64_t rows, int64_t columns, const std::function<double(int, int)>& element);

// Of the least accurate element of a solution: by the report, and in fact, up to 15.
int PromisedDigits(const Finished& run);
double CorrectDigits(const HostArray& x, const std::vector<double>& exact);

}  // namespace linalgd::test
