#include "client/io/array_file.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <zlib.h>

#include <filesystem>
#include <thread>

#include "tests/client/io/reading.h"
#include "tests/client/io/test_files.h"
#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using io::Outcome;
using testing::ElementsAre;
using testing::HasSubstr;

std::string Gzipped(const std::string& content) {
  const ScratchFolder folder;
  gzFile file = gzopen(folder.Path("z").c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  return ContentOf(folder.Path("z"));
}

HostArray Seven() { return MakeArray(DType::kF64, {1}, {7}); }

TEST(RoundTripTest, NpyKeepsEveryBit) {
  ForAll(200, [] {
    const HostArray array = RandomBits(PickOne(AllDTypes()), PickShape(200), Pick(0, 1000));
    const HostArray back = Must(io::ReadArrayBytes(Must(io::WriteArrayBytes("x.npy", array)), "x"));
    Must(array.dtype() == DType::kBF16 ? SameValues(back, Cast(array, DType::kF32))
                                       : SameBits(back, array));
  });
}

TEST(RoundTripTest, TextKeepsEveryValue) {
  ForAll(500, [] {
    const DType dtype =
        PickOne<DType>({DType::kF64, DType::kF32, DType::kF16, DType::kI16, DType::kU64});
    const HostArray array = RandomBits(dtype, {Pick(1, 6), Pick(1, 6)}, Pick(0, 1000));
    const auto name = PickOne<std::string>({"x.csv", "x.tsv", "x.txt", "x.MTX", "-"});
    Must(SameValues(Must(io::ReadArrayBytes(Must(io::WriteArrayBytes(name, array)), name)),
                    Cast(array, DType::kF64)));
  });
}

TEST(RoundTripTest, ARowThatCountsIsNotTakenForAHeader) {
  const HostArray array = MakeArray(DType::kF64, {2, 3}, {0, 1, 2, 0.5, 1.5, 2.5});
  EXPECT_EQ(Outcome(Must(io::WriteArrayBytes("x.csv", array))), "0 1 2\n0.5 1.5 2.5\n");
}

TEST(RoundTripTest, NoFirstRowIsTakenForAHeader) {
  ForAll(1000, [] {
    const int64_t columns = Pick(1, 4);
    const double start = PickOne<double>({0, 1, 2019});
    const double step = PickOne<double>({1, 0.5, 10});
    const double rest = PickOne<double>({0.25, 7, 2000});
    std::vector<double> values(Pick(1, 6) * columns, rest);
    for (int64_t j = 0; j < columns; ++j) values[j] = start + j * step;
    const HostArray array = MakeArray(DType::kF64, {std::ssize(values) / columns, columns}, values);
    const auto name = PickOne<std::string>({"x.csv", "x.tsv", "-"});
    Must(SameValues(Must(io::ReadArrayBytes(Must(io::WriteArrayBytes(name, array)), name)), array));
  });
}

TEST(ReadTest, AFormatThatIsDeclaredAndFitsIsNotReadAsATable) {
  const std::string entries = "2 2 2\n1 1 4\n2 2 5\n";
  const std::string cases[][3] = {
      {"a.mtx", entries, "banner"},
      {"A.MM.gz", Gzipped("% made by hand\n" + entries), "banner"},
      {"a.mtx", "2 2 3\n1 1 4\n", "banner"},
      {"a.mtx", "1 2\n1 0\n0 1\n", "banner"},
      {"a.mtx", "2 1\n4\n5\n", "banner"},
      {"a.txt", "# MatrixMarket matrix coordinate real general\n" + entries, "banner"},
      {"a.txt", "%%Matrix Market matrix coordinate real general\n" + entries, "banner"},
      {"a.csv", "%%MatrixMarket,matrix,coordinate\n2,2,2\n1,1,4\n2,2,5\n", "banner"},
      {"a.txt", "# name: A\n# type: sparse matrix\n# nnz: 2\n1 1 4\n2 2 5\n", "Octave"},
      {"a.txt", "# name: A\r\n# type: diagonal matrix\r\n4\r\n5\r\n", "Octave"},
      {"a.txt", "# name: a\n# type: scalar\n4\n# name: b\n# type: scalar\n5\n", "several"},
      {"a.pbm", "P1\n2 1\n0 1\n", "Netpbm"},
      {"a.tns", "1 1 4\n2 2 5\n", "sparse"}};
  for (const auto& [name, content, cause] : cases) {
    EXPECT_TRUE(Refused(io::ReadArrayBytes(content, name), kInvalidArgument, {cause})) << content;
  }
  EXPECT_EQ(Outcome(entries), entries);
  EXPECT_EQ(Outcome("# name: A\n# type: matrix\n# rows: 1\n 4 5\n"), "4 5\n");
  EXPECT_EQ(Must(io::ReadArrayBytes("1.5 2 3\n4 5 6\n", "a.mtx")).shape(), (Shape{2, 3}));
}

TEST(ReadTest, ADamagedFileIsReadOrRefusedByName) {
  const HostArray array = GaussianArray(DType::kF64, {3, 2}, 1);
  const std::vector<std::string> files = {
      Must(io::WriteArrayBytes("x.npy", array)), Must(io::WriteArrayBytes("x.mtx", array)),
      "Title\n\"\";a;b\n0;1,5;2\n1;3;4\n", Gzipped("1,2\n3,4\n"),
      "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 5\n3 3 1\n"};
  ForAll(3000, [&] {
    std::string file = PickOne(files);
    for (int64_t edits = Pick(1, 4); edits > 0; --edits) {
      file.replace(
          Pick(0, std::ssize(file)), Pick(0, 3), Pick(0, 2),
          PickOne<char>({'0', '9', ',', ';', ' ', '\n', '"', '-', 'x', '#', '\0', '\xff'}));
    }
    const absl::StatusOr<HostArray> read = io::ReadArrayBytes(file, "f", {.max_bytes = 1 << 20});
    Must(read.ok() || std::string(read.status().message()).starts_with("f: "));
  });
}

TEST(ReadTest, ReadsEveryMemberOfAGzipFile) {
  EXPECT_EQ(Outcome(Gzipped("1,2\n3") + Gzipped(",4\n")), "1 2\n3 4\n");
}

TEST(ReadTest, RefusesGzipDataThatIsCutOrDamaged) {
  std::string packed = Gzipped("1,2\n3,4\n");
  EXPECT_THAT(Outcome(packed.substr(0, packed.size() - 1)), HasSubstr("truncated"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(Outcome(packed), HasSubstr("damaged gzip"));
}

TEST(ReadTest, NamesFormatsThatItDoesNotRead) {
  EXPECT_THAT(Outcome("PK\3\4 1 2"), HasSubstr(".npz"));
  EXPECT_THAT(Outcome(std::string(64, '\0')), HasSubstr("binary"));
}

TEST(ReadTest, NamesAFileThatCannotBeRead) {
  const ScratchFolder folder;
  EXPECT_TRUE(Refused(io::ReadArrayFile(folder.Path("gone")), kNotFound, {"gone", "No such file"}));
  EXPECT_TRUE(Refused(io::ReadArrayFile(folder.Path(".")), kFailedPrecondition, {"directory"}));
}

TEST(ReadTest, ReadsAPipe) {
  const ScratchFolder folder;
  ASSERT_EQ(mkfifo(folder.Path("pipe").c_str(), 0600), 0);
  const HostArray array = GaussianArray(DType::kF64, {200, 100}, 1);
  const std::jthread writer(
      [&] { EXPECT_TRUE(io::WriteArrayFile(folder.Path("pipe"), array).ok()); });
  EXPECT_TRUE(SameBits(Must(io::ReadArrayFile(folder.Path("pipe"))), array));
}

TEST(WriteTest, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchFolder folder;
  const std::string path = folder.Write("x.csv", "old");
  EXPECT_TRUE(Refused(io::WriteArrayFile(path, GaussianArray(DType::kF64, {2, 2, 2}, 1)),
                      kInvalidArgument, {"x.csv", "[2, 2, 2]", ".npy"}));
  EXPECT_EQ(ContentOf(path), "old");
  EXPECT_THAT(folder.Names(), ElementsAre("x.csv"));
}

TEST(WriteTest, TheOldFileStaysUntilTheCommit) {
  const ScratchFolder folder;
  const std::string path = folder.Write("x.txt", "old");
  const std::unique_ptr<io::OutputFile> file = Must(io::StageArrayFile(path, Seven()));
  EXPECT_EQ(ContentOf(path), "old");
  Must(file->Commit());
  EXPECT_EQ(ContentOf(path), "7\n");
}

TEST(WriteTest, KeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const std::string path = folder.Write("x.txt", "old");
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, private_file);
  fs::create_symlink("x.txt", folder.Path("link.txt"));
  Must(io::WriteArrayFile(folder.Path("link.txt"), Seven()));
  EXPECT_EQ(ContentOf(path), "7\n");
  EXPECT_EQ(fs::status(path).permissions(), private_file);
}

TEST(WriteTest, ChecksAPathWithoutTouchingIt) {
  const ScratchFolder folder;
  EXPECT_TRUE(io::CheckOutputPath(folder.Path("x.npy")).ok());
  EXPECT_TRUE(
      Refused(io::CheckOutputPath(folder.Path("x.xlsx")), kInvalidArgument, {".xlsx", ".csv"}));
  EXPECT_TRUE(Refused(io::CheckOutputPath(folder.Path("gone/x.npy")), kNotFound, {"gone/x.npy"}));
  EXPECT_THAT(folder.Names(), ElementsAre());
}

}  // namespace
}  // namespace linalgd::test
