// The wire's enums and the tables of core/array hold the same things.

#include <gtest/gtest.h>

#include <iterator>

#include "proto/convert.h"

namespace linalgd::wire {
namespace {

// Every value but UNSPECIFIED has a row, and there are no other rows.
template <typename Enum>
void ExpectPaired(size_t rows, const auto& from_wire) {
  const auto* const values = google::protobuf::GetEnumDescriptor<Enum>();
  EXPECT_EQ(values->value_count() - 1, rows);
  for (int i = 0; i < values->value_count(); ++i) {
    const auto value = static_cast<Enum>(values->value(i)->number());
    if (value == 0) continue;
    const auto ours = from_wire(value);
    ASSERT_TRUE(ours.ok()) << values->value(i)->name() << " has no row";
    EXPECT_EQ(ToWire(*ours), value);
  }
  EXPECT_TRUE(absl::IsInvalidArgument(from_wire(static_cast<Enum>(1000)).status()));
}

constexpr auto kFromWire = [](auto value) { return FromWire(value); };

TEST(EnumsTest, EveryDataTypeHasARow) {
  ExpectPaired<v1::DataType>(DType::table().size(), [](v1::DataType value) {
    return FromWire(value, value == v1::DATA_TYPE_OPAQUE ? 1 : 0);
  });
}

TEST(EnumsTest, EveryFunctionHasARow) {
  ExpectPaired<v1::MapKind>(std::size(kFunctions), kFromWire);
}

TEST(EnumsTest, EveryReductionHasARow) {
  ExpectPaired<v1::ReduceKind>(std::size(kReductions), kFromWire);
}

TEST(EnumsTest, EveryDistributionHasARow) {
  ExpectPaired<v1::Distribution>(std::size(kDistributions), kFromWire);
}

TEST(EnumsTest, EveryMethodHasARow) { ExpectPaired<v1::Method>(std::size(kMethods), kFromWire); }

TEST(EnumsTest, EveryPartHasARow) { ExpectPaired<v1::Part>(std::size(kParts), kFromWire); }

TEST(EnumsTest, EachRowOfTheDTypeTableAgreesWithItsElement) {
  for (const DType::Row& row : DType::table()) {
    if (row.kind == DType::kOpaque) continue;
    EXPECT_EQ(DType::Parse(row.name).value(), row.kind);
    VisitElement(row.kind, [&]<typename T>(T) {
      EXPECT_EQ(sizeof(T), row.size);
      EXPECT_EQ(DType::Of<T>(), row.kind);
    });
  }
}

}  // namespace
}  // namespace linalgd::wire
