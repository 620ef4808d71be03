#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <thread>
#include <vector>

#include "core/cuda/jit/disk_cache.h"
#include "core/cuda/jit/kernel_cache.h"
#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

namespace fs = std::filesystem;
using test::Must;
using testing::Optional;

KernelSource Named(const std::string& name) { return {name, "the source of " + name}; }

class DiskCacheTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "linalgd-cache-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
  }
  void TearDown() override { fs::remove_all(root_); }

  fs::path directory() const { return root_ / "kernels"; }
  DiskCache Open(const std::string& version = "1", int64_t max_bytes = 1 << 20) const {
    return {directory(), version, max_bytes};
  }
  std::vector<fs::path> Files() const { return {fs::directory_iterator(directory()), {}}; }

 private:
  fs::path root_;
};

TEST_F(DiskCacheTest, KeepsAnyBytesInOnePrivateFile) {
  const std::string code("a\0\n\xff", 4);
  EXPECT_EQ(Open().Read(Named("k")), std::nullopt);
  Open().Write(Named("k"), code);
  EXPECT_THAT(Open().Read(Named("k")), Optional(code));
  EXPECT_EQ(Files().size(), 1);
  EXPECT_EQ(fs::status(directory()).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, VersionsLiveSideBySide) {
  Open("1").Write(Named("k"), "old");
  EXPECT_EQ(Open("2").Read(Named("k")), std::nullopt);
  Open("2").Write(Named("k"), "new");
  EXPECT_EQ(Open("1").Read(Named("k")), "old");
}

TEST_F(DiskCacheTest, AnyChangedByteOrLengthIsAMiss) {
  EXPECT_TRUE(rc::check([&](bool resize) {
    Open().Write(Named("k"), "some machine code");
    const fs::path path = Files().at(0);
    const int size = fs::file_size(path);
    const int position = *rc::gen::inRange(0, size);
    if (resize) {
      fs::resize_file(path, *rc::gen::element(position, size + 1 + position));
    } else {
      std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
      const int byte = file.seekg(position).get();
      file.seekp(position).put(static_cast<char>(byte ^ *rc::gen::inRange(1, 256)));
    }
    RC_ASSERT(!Open().Read(Named("k")).has_value());
  }));
}

TEST_F(DiskCacheTest, AnotherKernelsFileIsAMiss) {
  Open().Write(Named("a"), "code of a");
  const fs::path path = Files().at(0);
  Open().Write(Named("b"), "code of b");
  fs::rename(path, Files().at(0) == path ? Files().at(1) : Files().at(0));
  EXPECT_EQ(Open().Read(Named("b")), std::nullopt);
}

TEST_F(DiskCacheTest, AFileThatCannotBeReplacedLeavesNoLitter) {
  Open().Write(Named("k"), "code");
  const fs::path path = Files().at(0);
  fs::remove(path);
  fs::create_directories(path / "in the way");
  Open().Write(Named("k"), "code");
  EXPECT_EQ(Open().Read(Named("k")), std::nullopt);
  EXPECT_EQ(Files().size(), 1);
}

TEST_F(DiskCacheTest, ReadersNeverSeeHalfAWrite) {
  const std::string code(1 << 16, 'x');
  Open().Write(Named("k"), code);
  const std::jthread writer([&] {
    for (int i = 0; i < 100; ++i) Open().Write(Named("k"), code);
  });
  for (int i = 0; i < 100; ++i) ASSERT_EQ(Open().Read(Named("k")), code);
}

TEST_F(DiskCacheTest, AnotherSourceOfTheSameNameIsAMiss) {
  Open().Write({"k", "one"}, "code");
  EXPECT_EQ(Open().Read({"k", "two"}), std::nullopt);
}

TEST_F(DiskCacheTest, EvictsTheLeastRecentlyUsedKernelsAndNoOtherFile) {
  const std::string code(1000, 'x');
  const DiskCache cache = Open("1", 2500);
  cache.Write(Named("a"), code);
  cache.Write(Named("b"), code);
  std::ofstream(directory() / "notes.txt") << code << code;
  for (const fs::path& path : Files()) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }
  EXPECT_EQ(cache.Read(Named("a")), code);
  cache.Write(Named("c"), code);
  EXPECT_EQ(cache.Read(Named("a")), code);
  EXPECT_EQ(cache.Read(Named("b")), std::nullopt);
  EXPECT_EQ(cache.Read(Named("c")), code);
  EXPECT_TRUE(fs::exists(directory() / "notes.txt"));
}

TEST(DefaultDirectoryTest, PrefersItsOwnVariableThenXdgThenHome) {
  const auto directories_are_right = [] {
    setenv("LINALGD_CACHE_DIR", "own", 1);
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    setenv("HOME", "/home", 1);
    bool right = DiskCache::DefaultDirectory() == "own";
    unsetenv("LINALGD_CACHE_DIR");
    right &= DiskCache::DefaultDirectory() == "/xdg/linalgd";
    setenv("XDG_CACHE_HOME", "relative", 1);
    right &= DiskCache::DefaultDirectory() == "/home/.cache/linalgd";
    unsetenv("HOME");
    return right && DiskCache::DefaultDirectory().empty();
  };
  // In a process of its own, which keeps the environment of this one.
  EXPECT_EXIT(_Exit(directories_are_right() ? 0 : 1), testing::ExitedWithCode(0), "");
}

// The code of a kernel is its name, and its handle is the address of `kernel_`.
class KernelCacheTest : public DiskCacheTest {
 protected:
  static KernelSource Source(int n) { return Named("k" + std::to_string(n)); }

  KernelCache NewCache(int max_compiles = 2, int64_t max_bytes = 1 << 20) {
    const auto compile = [this](const KernelSource& source) -> absl::StatusOr<std::string> {
      ++compiles;
      if (absl::Status status = during_compile(source); !status.ok()) return status;
      return source.name;
    };
    const auto load = [this](const KernelSource& source,
                             const std::string& code) -> absl::StatusOr<KernelCache::Kernel> {
      if (code != source.name) return absl::InternalError("not this kernel's code");
      ++loaded;
      return KernelCache::Kernel(reinterpret_cast<cudaKernel_t>(&kernel_),
                                 [this](cudaKernel_t) { --loaded; });
    };
    return {Open(), compile, load, {max_compiles, max_bytes}};
  }

  std::atomic<int> compiles = 0;
  std::atomic<int> loaded = 0;
  std::function<absl::Status(const KernelSource&)> during_compile = [](const KernelSource&) {
    return absl::OkStatus();
  };

 private:
  int kernel_ = 0;
};

TEST_F(KernelCacheTest, CompilesOnceEvenAcrossARestart) {
  Must(NewCache().Get(Source(2)));
  Must(NewCache().Get(Source(2)));
  EXPECT_EQ(compiles, 1);
  Must(NewCache().Get(Source(3)));
  EXPECT_EQ(compiles, 2);
}

TEST_F(KernelCacheTest, ADamagedFileCostsOneCompile) {
  Must(NewCache().Get(Source(2)));
  std::ofstream(Files().at(0)) << "damaged";
  Must(NewCache().Get(Source(2)));
  Must(NewCache().Get(Source(2)));
  EXPECT_EQ(compiles, 2);
}

TEST_F(KernelCacheTest, StoredCodeThatDoesNotLoadIsCompiledAgain) {
  Open().Write(Source(2), "refused by the driver");
  Must(NewCache().Get(Source(2)));
  EXPECT_EQ(Open().Read(Source(2)), Source(2).name);
}

TEST_F(KernelCacheTest, AnUnwritableDirectoryCostsOneCompilePerProcess) {
  std::ofstream(directory()) << "a file, which stops even root";
  KernelCache cache = NewCache();
  Must(cache.Get(Source(2)));
  Must(cache.Get(Source(2)));
  EXPECT_EQ(compiles, 1);
}

TEST_F(KernelCacheTest, AFailedCompileIsReportedAndTriedAgain) {
  during_compile = [&](const KernelSource&) {
    return compiles == 1 ? absl::InternalError("out of luck") : absl::OkStatus();
  };
  KernelCache cache = NewCache(1);
  EXPECT_TRUE(test::Refused(cache.Get(Source(2)), absl::StatusCode::kInternal, {"out of luck"}));
  Must(cache.Get(Source(2)));
}

TEST_F(KernelCacheTest, ACompileThatRunsOutOfMemoryBlocksNoLaterOne) {
  during_compile = [&](const KernelSource&) {
    if (compiles == 1) throw std::bad_alloc();
    return absl::OkStatus();
  };
  KernelCache cache = NewCache(1);
  EXPECT_THROW(cache.Get(Source(2)).IgnoreError(), std::bad_alloc);
  EXPECT_TRUE(cache.Get(Source(2)).ok());
}

TEST_F(KernelCacheTest, EvictsTheLeastRecentlyUsedOnceNobodyHoldsIt) {
  std::ofstream(directory()) << "a file, so that an evicted kernel is compiled again";
  KernelCache cache = NewCache(1, 2 * std::ssize(Source(1).name + Source(1).text));
  Must(cache.Get(Source(1)));
  KernelCache::Kernel held = Must(cache.Get(Source(2)));
  Must(cache.Get(Source(1)));
  Must(cache.Get(Source(3)));
  EXPECT_EQ(loaded, 3);
  held.reset();
  EXPECT_EQ(loaded, 2);
  Must(cache.Get(Source(1)));
  EXPECT_EQ(compiles, 3);
  Must(cache.Get(Source(2)));
  EXPECT_EQ(compiles, 4);
}

TEST_F(KernelCacheTest, AKernelAboveTheLimitStaysUntilAnotherIsUsed) {
  KernelCache cache = NewCache(1, 1);
  for (int i = 0; i < 5; ++i) {
    Must(cache.Get(Source(i)));
    EXPECT_EQ(loaded, 1);
  }
}

TEST_F(KernelCacheTest, CallersShareACompile) {
  std::latch callers(8);
  during_compile = [&](const KernelSource&) {
    callers.wait();
    return absl::OkStatus();
  };
  KernelCache cache = NewCache(8);
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      callers.count_down();
      EXPECT_TRUE(cache.Get(Source(2)).ok());
    });
  }
  threads.clear();
  EXPECT_EQ(compiles, 1);
}

TEST_F(KernelCacheTest, KernelsInMemoryOrOnDiskDoNotWaitForACompile) {
  Must(NewCache().Get(Source(2)));
  KernelCache cache = NewCache(1);
  Must(cache.Get(Source(3)));
  std::latch started(1);
  std::latch released(1);
  during_compile = [&](const KernelSource&) {
    started.count_down();
    released.wait();
    return absl::OkStatus();
  };
  auto slow = std::async(std::launch::async, [&] { return cache.Get(Source(4)); });
  started.wait();
  EXPECT_TRUE(cache.Get(Source(2)).ok());
  EXPECT_TRUE(cache.Get(Source(3)).ok());
  released.count_down();
  Must(slow.get());
}

TEST_F(KernelCacheTest, CompilesRunSideBySideUpToTheLimit) {
  std::atomic<int> running = 0;
  std::latch pair(2);
  std::atomic<int> arrivals = 0;
  during_compile = [&](const KernelSource&) {
    EXPECT_LE(++running, 2);
    if (++arrivals <= 2) pair.arrive_and_wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    --running;
    return absl::OkStatus();
  };
  KernelCache cache = NewCache(2);
  std::vector<std::jthread> threads(8);
  for (int i = 0; i < 8; ++i) {
    threads[i] = std::jthread([&, i] { EXPECT_TRUE(cache.Get(Source(i + 1)).ok()); });
  }
  threads.clear();
  EXPECT_EQ(compiles, 8);
}

}  // namespace
}  // namespace linalgd::core
