// The conformance suite: what any linalgd must do, seen through the C++ client.
//
//   LINALGD_TEST_DEVICE  the server's --device; "cpu" by default
//   LINALGD_SERVER       the server's program; by default the `linalgd` beside this one
//   LINALGD_TEST_DATA    a folder that holds matrices/EXPECTED.tsv; without it those tests skip
//
// The suites whose names start with "Large" need a GPU, and 24 GiB of its memory.
#include <cblas.h>
#include <gtest/gtest.h>
#include <malloc.h>

int main(int argc, char** argv) {
  // The other cores are for the server, and for other shards of this suite.
  openblas_set_num_threads(1);
  // The checks make and drop many matrices, whose pages would each be mapped and faulted in anew.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
