// The store under system calls that fail, and under processes that die.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <random>
#include <tuple>

#include "absl/strings/match.h"
#include "tests/server/objects/replica.h"

namespace linalgd::server {
namespace {

// Fails the system call number `first` from now with `error`, and with `stays` all later ones too.
class FaultyDisk final : public Disk {
 public:
  int64_t Do(const char* verb, const std::string& path,
             absl::FunctionRef<int64_t()> call) override {
    const int number = static_cast<int>(calls.size());
    const std::filesystem::path file(path);
    calls.push_back(absl::StrCat(verb, " ",
                                 file.parent_path().filename() == "partial" ? "partial"
                                 : file.filename() == "generation"          ? "counter"
                                 : file.filename() == "store"               ? "root"
                                                                            : "folder"));
    if (number < first || (number > first && !stays)) return call();
    errno = error;
    return -1;
  }

  int first = INT_MAX;
  bool stays = false;
  int error = EIO;
  std::vector<std::string> calls;
};

// Only what is synced outlasts a power cut.
TEST_F(StoreTest, SyncsEachStepBeforeTheNextDependsOnIt) {
  FaultyDisk disk;
  Must(Replica(root, disk).PublishAll("model", 1));
  std::erase_if(disk.calls, [](const std::string& call) {
    return !call.starts_with("write") && !call.starts_with("sync") && !call.starts_with("rename");
  });
  disk.calls.erase(std::unique(disk.calls.begin(), disk.calls.end()), disk.calls.end());
  EXPECT_THAT(disk.calls,
              testing::ElementsAre("sync root", "write partial", "sync partial", "sync root",
                                   "write counter", "sync counter", "write partial", "sync partial",
                                   "rename partial", "sync folder"));
  Replica replica(root, disk);
  Must(replica.catalog.Unpublish("model"));
  EXPECT_EQ(disk.calls.back(), "sync folder");
}

// A fault that stays is also what a killed process leaves behind.
TEST_F(StoreTest, AFaultAtAnyCallLeavesTheOldGenerationOrTheNew) {
  for (const bool has_old : {false, true}) {
    for (const bool stays : {false, true}) {
      for (int first = 0;; ++first) {
        std::filesystem::remove_all(root);
        Must(TenantStore::MakeRoot(root));
        const uint64_t old = has_old ? Must(Replica(root).PublishAll("model", 1)) : 0;
        FaultyDisk disk;
        std::tie(disk.first, disk.stays) = std::tuple(first, stays);
        Replica faulty(root, disk);
        const absl::StatusOr<uint64_t> published = faulty.PublishAll("model", 2);
        if (std::ssize(disk.calls) <= first) {
          EXPECT_GT(first, 25);
          break;
        }
        SCOPED_TRACE(
            absl::StrCat(first, ": ", disk.calls[first], ": ", published.status().ToString()));
        disk.first = INT_MAX;

        Replica restarted(root);
        const bool is_new =
            published.ok() || absl::StrContains(published.status().message(), "it is published");
        for (Replica* const replica : {&faulty, &restarted}) {
          if (is_new || has_old) {
            EXPECT_EQ(Must(replica->ValueOf("model")), is_new ? 2 : 1);
          } else {
            EXPECT_TRUE(Refused(replica->ValueOf("model"), test::kNotFound));
          }
        }
        EXPECT_GT(Must(faulty.PublishAll("model", 3)), published.value_or(old));
        EXPECT_EQ(Must(restarted.ValueOf("model")), 3);
        EXPECT_EQ(PartialFiles(), 0);
      }
    }
  }
}

TEST_F(StoreTest, AFaultAtAnyCallOfALoadIsReportedAndPasses) {
  Must(Replica(root).PublishAll("model", 1));
  for (int first = 0;; ++first) {
    FaultyDisk disk;
    disk.first = first;
    Replica replica(root, disk);
    const absl::StatusOr<double> value = replica.ValueOf("model");
    if (std::ssize(disk.calls) <= first) {
      EXPECT_GT(first, 4);
      break;
    }
    EXPECT_TRUE(Refused(value, absl::StatusCode::kInternal, {"'model'", "Input/output error"}));
    EXPECT_EQ(replica.memory->used(), 0);
    EXPECT_EQ(Must(replica.ValueOf("model")), 1);
  }
}

TEST_F(StoreTest, AFullDiskFailsThePublishAndChangesNothing) {
  FaultyDisk disk;
  Replica replica(root, disk);
  Must(replica.PublishAll("model", 1));
  disk.calls.clear();
  const uint64_t generation = Must(replica.PublishAll("model", 1));
  const std::vector<std::string> calls = disk.calls;
  const int64_t memory = replica.memory->used();
  disk.error = ENOSPC;
  for (int first = 0; first < std::ssize(calls); ++first) {
    if (calls[first] != "write partial") continue;
    disk.calls.clear();
    disk.first = first;
    const absl::StatusOr<uint64_t> published = replica.PublishAll("model", 2);
    EXPECT_TRUE(Refused(published, test::kResourceExhausted, {"'model'", "No space left"}));
    EXPECT_EQ(Must(replica.catalog.List()).at("model").generation, generation);
    EXPECT_EQ(Must(replica.ValueOf("model")), 1);
    EXPECT_EQ(replica.memory->used(), memory);
    EXPECT_EQ(PartialFiles(), 0);
  }
}

TEST_F(StoreTest, AThousandKillsLoseNothingThatWasAcknowledged) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  double stored = 0;
  uint64_t generation = Must(Replica(root).PublishAll("model", stored));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 10; ++i) generation = Must(Replica(root).PublishAll("model", stored));
  // Of two publishes, but the test must end on a slow disk too.
  const int64_t window_us = std::min<int64_t>(
      (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(5), 20'000);

  int cut_short = 0;
  for (int round = 0; round < 1000; ++round) {
    int acknowledgements[2] = {-1, -1};
    ASSERT_EQ(pipe(acknowledgements), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      Replica replica(root);
      for (int step = 1; step < 10'000; ++step) {
        std::ignore = write(acknowledgements[1], "x", 1);
        if (!replica.PublishAll("model", stored + step).ok()) break;
      }
      std::_Exit(1);
    }
    close(acknowledgements[1]);
    char ignored = 0;
    ASSERT_EQ(read(acknowledgements[0], &ignored, 1), 1);
    usleep(random() % window_us);
    kill(child, SIGKILL);
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status));
    double acknowledged = stored;
    while (read(acknowledgements[0], &ignored, 1) == 1) ++acknowledged;
    close(acknowledgements[0]);

    cut_short += PartialFiles();
    Replica restarted(root);
    const double found = Must(restarted.ValueOf("model"));
    ASSERT_THAT(found, testing::AnyOf(acknowledged, acknowledged + 1));
    const uint64_t number = Must(restarted.catalog.Find("model")).head.generation;
    ASSERT_GE(number, generation + static_cast<uint64_t>(found - stored));
    std::tie(stored, generation) = std::tuple(found, number);
    Must(restarted.catalog.store()->RemoveLeftovers());
    ASSERT_EQ(PartialFiles(), 0);
  }
  EXPECT_GT(cut_short, 0);
  RecordProperty("killed_while_writing", cut_short);
  RecordProperty("published", static_cast<int>(stored));
}

}  // namespace
}  // namespace linalgd::server
